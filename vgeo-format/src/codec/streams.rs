//! The head's list of attribute streams. Every group stores one stream for each entry, in this order.

use crate::{
    FormatError, Layout,
    error::require,
    wire::{FieldReader, Put},
};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Stream {
    Normal = 0,
    Position = 1,
    Uv = 2,
    Color = 3,
    Slot = 4,
    SecondUv = 5,
    Tangent = 6,
    /// A kind that a later release added. Its data is skipped.
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Streams(pub(super) Vec<Stream>);

impl Streams {
    /// The streams that a layout needs, each with its grid's exponent.
    pub(super) fn of(layout: &Layout) -> impl Iterator<Item = (Stream, i8)> {
        [
            Some((Stream::Normal, 0)),
            Some((Stream::Position, layout.position_exponent)),
            layout.uv_exponent.map(|exponent| (Stream::Uv, exponent)),
            layout.colors.then_some((Stream::Color, 0)),
            layout.slots.then_some((Stream::Slot, 0)),
            layout.second_uv_exponent.map(|exponent| (Stream::SecondUv, exponent)),
            layout.tangents.then_some((Stream::Tangent, 0)),
        ]
        .into_iter()
        .flatten()
    }

    pub fn put(layout: &Layout, out: &mut Vec<u8>) {
        out.put_varint(Self::of(layout).count());
        for (stream, exponent) in Self::of(layout) {
            out.put(&[stream as u8, exponent as u8]);
        }
    }

    pub fn parse(fields: &mut FieldReader, version: u32) -> Result<(Self, Layout), FormatError> {
        const KNOWN: [Stream; 7] = [
            Stream::Normal,
            Stream::Position,
            Stream::Uv,
            Stream::Color,
            Stream::Slot,
            Stream::SecondUv,
            Stream::Tangent,
        ];
        let known = if version == 1 { &KNOWN[..=Stream::Slot as usize] } else { &KNOWN[..] };
        let mut layout = Layout::default();
        let mut streams = Vec::new();
        for _ in 0..fields.count(32, "the count of streams is out of range")? {
            let stream = known.get(usize::from(fields.u8()?)).copied().unwrap_or(Stream::Unknown);
            let exponent = fields.u8()? as i8;
            if stream != Stream::Unknown {
                require(Layout::EXPONENTS.contains(&exponent), "a grid's step is out of range")?;
                require(!streams.contains(&stream), "a stream is listed twice")?;
            }
            match stream {
                Stream::Position => layout.position_exponent = exponent,
                Stream::Uv => layout.uv_exponent = Some(exponent),
                Stream::Color => layout.colors = true,
                Stream::Slot => layout.slots = true,
                Stream::SecondUv => layout.second_uv_exponent = Some(exponent),
                Stream::Tangent => layout.tangents = true,
                Stream::Normal | Stream::Unknown => {}
            }
            streams.push(stream);
        }
        require(streams.starts_with(&KNOWN[..2]), "the streams do not start with normals and positions")?;
        Ok((Self(streams), layout))
    }
}
