//! Parsers of argument values, for clap's `value_parser`. A value that they refuse is a wrong call.

use vgeo_build::cli::values::{checked_fov, number, numbers};
pub use vgeo_build::cli::values::{direction, size};
use vgeo_format::Camera;

/// A number above zero.
pub fn positive(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&number| number > 0.0).ok_or_else(|| "expected a number above zero".into())
}

/// A number that is zero or more.
pub fn not_negative(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&number| number >= 0.0).ok_or_else(|| "expected a number that is not negative".into())
}

/// `ex,ey,ez,tx,ty,tz[,fov]`.
pub fn camera(text: &str) -> Result<Camera, String> {
    let numbers = numbers(text)?;
    let (eye, at, fov) = match numbers.as_chunks() {
        (&[eye, at], &[]) => (eye, at, Camera::default_fov()),
        (&[eye, at], &[fov]) => (eye, at, fov),
        _ => return Err("expected six or seven numbers: the eye, the target, and perhaps the field of view".into()),
    };
    if eye == at {
        return Err("the eye and the target are the same point".into());
    }
    Ok(Camera { eye, at, fov: checked_fov(fov)? })
}
