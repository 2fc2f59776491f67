//! Parsers of argument values, for clap's `value_parser`. A rejected value is a usage error.

use bytesize::ByteSize;
use glam::DVec3;
use vgeo_format::{Camera, manifest::MAX_MAGNITUDE};

/// A positive size, such as `512MiB`.
pub fn size(text: &str) -> Result<u64, String> {
    let bytes = text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "expected a size above zero, such as 64KiB or 8GiB".into())
}

/// A number within [`MAX_MAGNITUDE`].
pub fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.abs() <= MAX_MAGNITUDE);
    number.ok_or_else(|| format!("{:?} is not a number within ±{MAX_MAGNITUDE:e}", text.trim()))
}

/// Comma-separated numbers.
pub fn numbers(text: &str) -> Result<Vec<f64>, String> {
    text.split(',').map(number).collect()
}

/// `x,y,z`.
pub fn point<Vector: From<[f64; 3]>>(text: &str) -> Result<Vector, String> {
    <[f64; 3]>::try_from(numbers(text)?).map(Vector::from).map_err(|_| "expected three numbers, as x,y,z".into())
}

/// A non-zero vector, as `x,y,z`.
pub fn direction<Vector: From<[f64; 3]>>(text: &str) -> Result<Vector, String> {
    let vector = Some(point::<DVec3>(text)?).filter(|vector| vector.try_normalize().is_some());
    vector.map(|vector| vector.to_array().into()).ok_or_else(|| "that is no direction".into())
}

/// Checks that a field of view is valid for a manifest's camera.
pub fn checked_fov(degrees: f64) -> Result<f64, &'static str> {
    if degrees > 0.0 && degrees < 180.0 {
        Ok(degrees)
    } else {
        Err("the field of view is in degrees, between 0 and 180")
    }
}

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
