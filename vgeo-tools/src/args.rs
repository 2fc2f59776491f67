//! Parsers of argument values, for clap's `value_parser`. A value that they refuse is a wrong call.

use bytesize::ByteSize;
use vgeo_format::Camera;

/// A positive size, such as `512MiB`.
pub fn size(text: &str) -> Result<u64, String> {
    let bytes = text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "expected a size above zero, such as 64KiB or 8GiB".into())
}

fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.abs() <= 1e18);
    number.ok_or_else(|| format!("{:?} is not a number within ±1e18", text.trim()))
}

/// A number above zero.
pub fn positive(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&number| number > 0.0).ok_or_else(|| "expected a number above zero".into())
}

/// A number that is zero or more.
pub fn not_negative(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&number| number >= 0.0).ok_or_else(|| "expected a number that is not negative".into())
}

fn numbers(text: &str) -> Result<Vec<f64>, String> {
    text.split(',').map(number).collect()
}

/// `x,y,z`, not all zero.
pub fn direction(text: &str) -> Result<[f64; 3], String> {
    let vector: [f64; 3] = numbers(text)?.try_into().map_err(|_| "expected three numbers, as x,y,z")?;
    if vector == [0.0; 3] { Err("0,0,0 is no direction".into()) } else { Ok(vector) }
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
    if fov <= 0.0 || fov >= 180.0 {
        return Err("the field of view is in degrees, between 0 and 180".into());
    }
    Ok(Camera { eye, at, fov })
}
