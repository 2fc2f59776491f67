//! The up axis of a source file.

use std::str::FromStr;

/// The axis that points up.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Up {
    /// As in glTF, and in vgeo.
    Y,
    /// As in most CAD and survey data.
    Z,
}

impl FromStr for Up {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "y" | "Y" => Ok(Self::Y),
            "z" | "Z" => Ok(Self::Z),
            _ => Err("expected y or z"),
        }
    }
}
