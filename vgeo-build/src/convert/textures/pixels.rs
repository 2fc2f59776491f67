//! Reads the pixels of a plan's images, whether they are files, generated, or packed from other images.

use std::ops::ControlFlow;

use glam::{UVec2, Vec2};
use vgeo_format::{ContentId, texture::TileGrid};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::{
    decode::{self, OnRow},
    plan::{Channel, Content, Image, PartError},
    texture::TextureError,
};

/// An image whose header is sound.
#[derive(Clone)]
pub(super) struct Readable {
    pub image: Image,
    /// The hash of its file, which is how equal images are found.
    pub hash: ContentId,
    pub size: UVec2,
    /// The most memory that reading it takes.
    pub memory: u64,
    /// For a packed image, the sources of its channels.
    channels: Vec<Option<(Readable, Channel)>>,
}

impl Readable {
    /// Reads the header of an image that is not made of others, and hashes it.
    pub fn open(image: &Image) -> Result<Self, PartError> {
        let (size, memory, hash) = match image.content() {
            Content::Encoded { read, .. } => {
                let bytes = read()?;
                let decoder = decode::open(&bytes, image.name())?;
                (decoder.size, decoder.memory, xxh3_128(&bytes))
            }
            Content::Generated { size, generate } => {
                TileGrid::new(*size).ok_or(TextureError::Size(*size))?;
                (*size, 4 * u64::from(size.element_product()), xxh3_128_with_seed(&generate(), size.x.into()))
            }
            Content::Missing(cause) => return Err(cause.as_str().into()),
            Content::Packed(_) | Content::Udim(_) => unreachable!("the caller opens an image's leaves"),
        };
        Ok(Self { image: image.clone(), hash: ContentId(hash), size, memory, channels: Vec::new() })
    }

    /// A packed image has the size of its largest source. It is `None` if no source can be read.
    pub fn packed(image: &Image, channels: [Option<(Readable, Channel)>; 4]) -> Option<Self> {
        let sources = || channels.iter().flatten().map(|(source, _)| source);
        let largest = largest(&channels)?;
        let recipe =
            channels.each_ref().map(|channel| channel.as_ref().map(|(source, channel)| (source.hash, *channel)));
        let others = sources().filter(|source| source.hash != largest.hash);
        let planes_bytes: u64 = others.map(|source| u64::from(source.size.element_product())).sum();
        Some(Self {
            image: image.clone(),
            hash: ContentId(xxh3_128(format!("{recipe:?}").as_bytes())),
            size: largest.size,
            memory: sources().map(|source| source.memory).max()?.saturating_add(planes_bytes),
            channels: channels.into(),
        })
    }

    pub fn read_rows(&self, on_row: OnRow) -> Result<(), PartError> {
        match self.image.content() {
            Content::Encoded { read, .. } => {
                let bytes = read()?;
                let decoder = decode::open(&bytes, self.image.name())?;
                if decoder.size != self.size {
                    return Err("the file changed while it was being read".into());
                }
                decoder.read_rows(on_row)
            }
            Content::Generated { generate, .. } => {
                let _ = generate().as_chunks().0.chunks(self.size.x as usize).try_for_each(on_row);
                Ok(())
            }
            _ => self.read_packed_rows(on_row),
        }
    }

    /// Whether any pixel passes `test`. It reads only as far as the first that does.
    pub fn has_pixel(&self, test: fn([u8; 4]) -> bool) -> Result<bool, PartError> {
        let mut found = false;
        self.read_rows(&mut |row| {
            found = row.iter().any(|&pixel| test(pixel));
            if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(found)
    }

    /// The largest source is streamed. The channels of the others are read first, and scaled up to it.
    fn read_packed_rows(&self, on_row: OnRow) -> Result<(), PartError> {
        let largest = largest(&self.channels).expect("a packed image has a source");
        let name_source = |source: &Readable, error: PartError| match source.image.source() == self.image.source() {
            true => error,
            false => format!("{}, which is packed with it: {error}", source.image.source()).into(),
        };
        let mut readers = Vec::new();
        for (target, (source, channel)) in (0..).zip(&self.channels).filter_map(|(at, from)| Some((at, from.as_ref()?)))
        {
            let prepare = || {
                let index = source.channel_index(*channel)?;
                let plane = (source.hash != largest.hash).then(|| Plane::read(source, index)).transpose()?;
                Ok((target, index, plane))
            };
            readers.push(prepare().map_err(|error| name_source(source, error))?);
        }
        let (mut packed, mut y) = (vec![[255; 4]; self.size.x as usize], 0);
        let result = largest.read_rows(&mut |row| {
            for (target, index, plane) in &readers {
                for (x, (out, pixel)) in (0..).zip(packed.iter_mut().zip(row)) {
                    out[*target] =
                        plane.as_ref().map_or(pixel[*index], |plane| plane.sample(UVec2::new(x, y), self.size));
                }
            }
            y += 1;
            on_row(&packed)
        });
        result.map_err(|error| name_source(largest, error))
    }

    fn channel_index(&self, channel: Channel) -> Result<usize, PartError> {
        Ok(match channel {
            Channel::Opacity if self.has_pixel(|pixel| pixel[3] < 255)? => 3,
            Channel::Red => 0,
            Channel::Green | Channel::Opacity => 1,
            Channel::Blue => 2,
        })
    }
}

fn largest(channels: &[Option<(Readable, Channel)>]) -> Option<&Readable> {
    // Of equals the first is taken, which for a colour and its mask spares three planes.
    channels.iter().flatten().map(|(source, _)| source).rev().max_by_key(|source| source.size.element_product())
}

/// One channel of a whole image.
struct Plane {
    size: UVec2,
    bytes: Vec<u8>,
}

impl Plane {
    fn read(source: &Readable, channel: usize) -> Result<Self, PartError> {
        let length = source.size.element_product() as usize;
        let mut bytes = Vec::with_capacity(length);
        source.read_rows(&mut |row| {
            bytes.extend(row.iter().map(|pixel| pixel[channel]));
            ControlFlow::Continue(())
        })?;
        if bytes.len() != length {
            return Err(TextureError::Mismatch("pixels").into());
        }
        Ok(Self { size: source.size, bytes })
    }

    /// Its value at `pixel` of an image of `size`, by bilinear interpolation.
    fn sample(&self, pixel: UVec2, size: UVec2) -> u8 {
        let at = |x: u32, y: u32| self.bytes[(y * self.size.x + x) as usize];
        if size == self.size {
            return at(pixel.x, pixel.y);
        }
        let position = ((pixel.as_vec2() + 0.5) * self.size.as_vec2() / size.as_vec2() - 0.5).max(Vec2::ZERO);
        let first = position.as_uvec2();
        let (second, fraction) = ((first + 1).min(self.size - 1), position - first.as_vec2());
        let mix = |a: f32, b: f32, fraction: f32| a + (b - a) * fraction;
        let along_row = |y: u32| mix(at(first.x, y).into(), at(second.x, y).into(), fraction.x);
        (mix(along_row(first.y), along_row(second.y), fraction.y) + 0.5) as u8
    }
}
