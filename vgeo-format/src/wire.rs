//! The byte-aligned fields that heads, pieces and pages are made of.

use glam::{IVec3, Vec3};

use crate::{FormatError, GridBox, Lod, MAX_GRID_COORDINATE, error::require};

pub(crate) fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

pub(crate) fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

/// Appends fields.
pub(crate) trait Put {
    fn put(&mut self, bytes: &[u8]);

    fn put_varint(&mut self, value: impl TryInto<u64>) {
        let mut rest = value.try_into().unwrap_or(u64::MAX);
        while rest >= 0x80 {
            self.put(&[rest as u8 | 0x80]);
            rest >>= 7;
        }
        self.put(&[rest as u8]);
    }

    /// Appends the length as a varint, and then the bytes.
    fn put_sized(&mut self, bytes: &[u8]) {
        self.put_varint(bytes.len());
        self.put(bytes);
    }

    fn put_lod(&mut self, lod: &Lod) {
        for value in [lod.center.x, lod.center.y, lod.center.z, lod.radius, lod.error] {
            self.put(&value.to_le_bytes());
        }
    }

    fn put_box(&mut self, bounds: &GridBox) {
        for axis in 0..3 {
            self.put_varint(zigzag(bounds.min[axis]));
            self.put_varint(bounds.max[axis].abs_diff(bounds.min[axis]));
        }
    }
}

impl Put for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Reads fields, and checks each against its range.
pub(crate) struct FieldReader<'a>(pub &'a [u8]);

impl<'a> FieldReader<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], FormatError> {
        self.0.split_off(..count).ok_or(FormatError::Malformed("a field runs past the end of its record"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], FormatError> {
        Ok(self.take(N)?.try_into().expect("N bytes were taken"))
    }

    pub fn u8(&mut self) -> Result<u8, FormatError> {
        Ok(self.take(1)?[0])
    }

    pub fn u32(&mut self) -> Result<u32, FormatError> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn varint(&mut self) -> Result<u64, FormatError> {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(FormatError::Malformed("a number is too long"))
    }

    /// A varint of at most `max`.
    pub fn varint_up_to(&mut self, max: impl TryInto<u32>, message: &'static str) -> Result<u32, FormatError> {
        let value = self.varint()?;
        require(value <= max.try_into().unwrap_or(u32::MAX).into(), message)?;
        Ok(value as u32)
    }

    /// A varint from 1 to `max`.
    pub fn count(&mut self, max: impl TryInto<u32>, message: &'static str) -> Result<u32, FormatError> {
        let value = self.varint_up_to(max, message)?;
        require(value > 0, message)?;
        Ok(value)
    }

    /// Reads a varint length, and then that many bytes.
    pub fn sized(&mut self) -> Result<&'a [u8], FormatError> {
        let length = self.varint_up_to(u32::MAX, "a length is out of range")?;
        self.take(length as usize)
    }

    /// Reads an error or radius. It must not be negative or NaN, and must be small enough to project.
    pub fn distance(&mut self) -> Result<f32, FormatError> {
        let value = f32::from_bits(self.u32()?);
        require((0.0..=Lod::ROOT_ERROR).contains(&value), "an error or radius is out of range")?;
        Ok(value)
    }

    pub fn lod(&mut self) -> Result<Lod, FormatError> {
        let center = Vec3::from([self.u32()?, self.u32()?, self.u32()?].map(f32::from_bits));
        require(center.is_finite(), "a sphere's centre is not finite")?;
        Ok(Lod { center, radius: self.distance()?, error: self.distance()? })
    }

    pub fn grid_box(&mut self) -> Result<GridBox, FormatError> {
        const MESSAGE: &str = "a box leaves the grid";
        let mut bounds = GridBox { min: IVec3::ZERO, max: IVec3::ZERO };
        for axis in 0..3 {
            bounds.min[axis] = unzigzag(self.varint_up_to(2 * MAX_GRID_COORDINATE, MESSAGE)?);
            bounds.max[axis] =
                bounds.min[axis] + self.varint_up_to(MAX_GRID_COORDINATE - bounds.min[axis], MESSAGE)? as i32;
        }
        Ok(bounds)
    }

    pub fn finish(self) -> Result<(), FormatError> {
        require(self.0.is_empty(), "a record has bytes left over")
    }
}
