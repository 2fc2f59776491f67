//! What the readers of all image formats share.

use std::ops::ControlFlow;

use glam::UVec2;

use crate::plan::PartError;

/// Takes each row of RGBA pixels, from the top. It may stop the decoding early.
pub(crate) type OnRow<'a> = &'a mut dyn FnMut(&[[u8; 4]]) -> ControlFlow<()>;

/// An image whose header has been read. Nothing large is allocated until its rows are.
pub(crate) struct Decoder<'a> {
    pub size: UVec2,
    /// The most memory that reading its rows takes, in bytes.
    pub memory: u64,
    read: ReadRows<'a>,
}

type ReadRows<'a> = Box<dyn FnOnce(OnRow) -> Result<(), PartError> + 'a>;

impl<'a> Decoder<'a> {
    /// `held_bytes` is what `read` holds besides a few rows.
    pub fn new(size: UVec2, held_bytes: u64, read: impl FnOnce(OnRow) -> Result<(), PartError> + 'a) -> Self {
        Self { size, memory: held_bytes.saturating_add(u64::from(size.x) * 256), read: Box::new(read) }
    }

    pub fn read_rows(self, on_row: OnRow) -> Result<(), PartError> {
        (self.read)(on_row)
    }
}

/// The bytes of a whole image, or `u64::MAX` for an absurd one.
pub(super) fn image_bytes(size: UVec2, bytes_per_pixel: u64) -> u64 {
    size.as_u64vec2().element_product().saturating_mul(bytes_per_pixel)
}

/// Rounds a 16-bit sample to 8 bits.
pub(super) fn to_byte(sample: u16) -> u8 {
    ((u32::from(sample) + 128) / 257) as u8
}

/// Fills `row` from samples of grey, grey and alpha, RGB, or RGBA. Channels past the fourth are ignored.
pub(super) fn to_rgba(samples: &[u8], channels: usize, row: &mut [[u8; 4]]) {
    fn convert<const N: usize>(samples: &[u8], row: &mut [[u8; 4]], pixel: impl Fn([u8; N]) -> [u8; 4]) {
        row.iter_mut().zip(samples.as_chunks().0).for_each(|(out, &samples)| *out = pixel(samples));
    }
    match channels {
        1 => convert(samples, row, |[grey]| [grey, grey, grey, 255]),
        2 => convert(samples, row, |[grey, alpha]| [grey, grey, grey, alpha]),
        3 => convert(samples, row, |[red, green, blue]| [red, green, blue, 255]),
        4 => convert(samples, row, |pixel| pixel),
        _ => row.iter_mut().zip(samples.chunks_exact(channels)).for_each(|(out, all)| out.copy_from_slice(&all[..4])),
    }
}

/// Passes on the rows of an image that was decoded whole.
pub(super) fn send_rows(samples: &[u8], channels: usize, width: u32, on_row: OnRow) -> ControlFlow<()> {
    let mut row = vec![[0; 4]; width as usize];
    samples.chunks_exact(channels * row.len()).try_for_each(|samples| {
        to_rgba(samples, channels, &mut row);
        on_row(&row)
    })
}
