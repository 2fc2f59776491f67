//! Converts one image to a texture file, unless that is up to date.

use std::{io::BufWriter, io::Write, ops::ControlFlow};

use glam::UVec2;
use vgeo_format::{ContentId, Texture, texture::TextureKind};
use xxhash_rust::xxh3::Xxh3;

use super::{
    pixels::Readable,
    table::{PlannedTexture, SPOOL_BYTES},
};
use crate::{
    convert::{error::ConvertError, folder::Folder, journal::Journal, schedule::JobError},
    texture::{self, TextureBuilder, TextureError, TextureOptions},
};

/// The result for an image that could be read.
pub(super) enum Outcome {
    Stored {
        entry: Texture,
        /// Whether an earlier run had built it.
        up_to_date: bool,
    },
    /// The folder cannot be written, which ends the conversion.
    WriteFailed(ConvertError),
}

pub(super) struct ImageConverter<'a> {
    folder: &'a Folder,
    journal: &'a Journal,
    /// A hasher seeded with the builder's version. Every journal key starts from it.
    builder: Xxh3,
}

impl<'a> ImageConverter<'a> {
    pub fn new(folder: &'a Folder, journal: &'a Journal) -> Self {
        let mut builder = Xxh3::new();
        builder.update(concat!("texture ", env!("CARGO_PKG_VERSION")).as_bytes());
        // The version number misses changes between releases, so also hash the builder's output for a small sample.
        let size = UVec2::new(140, 120);
        let pixels: Vec<u8> =
            (0..4 * size.element_product()).map(|at| (at * (at % 4 + 1) / 300 + at % 11) as u8).collect();
        for kind in [TextureKind::Color, TextureKind::Data, TextureKind::Normal] {
            let built = texture::build(size, &pixels, &TextureOptions { kind, ..TextureOptions::default() });
            builder.update(&built.map(|built| built.bytes).unwrap_or_default());
        }
        Self { folder, journal, builder }
    }

    /// An error fails only this image. `on_progress` is given the texels read since its last call.
    pub fn convert(&self, planned: &PlannedTexture, on_progress: &dyn Fn(u64)) -> Result<Outcome, JobError> {
        let mut key = self.builder.clone();
        key.update(format!("{} {:?}", planned.source.hash, planned.options).as_bytes());
        let options = TextureOptions { coverage: planned.coverage().take(), ..planned.options.clone() };
        options.coverage.iter().for_each(|coverage| key.update(bytemuck::cast_slice(coverage.runs())));
        let key = ContentId(key.digest128());
        if let Some(entry) = self.journal.find_texture(key) {
            return Ok(Outcome::Stored { entry, up_to_date: true });
        }
        if options.kind == TextureKind::Normal && !planned.source.has_pixel(|pixel| !is_grey(pixel))? {
            return Err("it is grey, so it is a height map, and only normal maps are read".into());
        }
        Ok(match self.build(&planned.source, &options, key, on_progress)? {
            Ok(entry) => Outcome::Stored { entry, up_to_date: false },
            Err(error) => Outcome::WriteFailed(error),
        })
    }

    /// The outer error is the image's, and the inner one the folder's.
    fn build(
        &self,
        source: &Readable,
        options: &TextureOptions,
        key: ContentId,
        on_progress: &dyn Fn(u64),
    ) -> Result<Result<Texture, ConvertError>, JobError> {
        let blame = |error: TextureError| match error {
            TextureError::Io(cause) => Ok(Err(ConvertError::io(&self.folder.path)(cause))),
            other => Err(other.into()),
        };
        // The spool has no name, so not even a killed run leaves it behind.
        let spool = tempfile::spooled_tempfile_in(SPOOL_BYTES as usize, &self.folder.path);
        let mut builder = TextureBuilder::new(source.size, options, spool)?;
        let mut pushed = Ok(());
        source.read_rows(&mut |row| {
            pushed = builder.push_row(row.as_flattened());
            on_progress(row.len() as u64);
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let write = || {
            let mut partial = self.folder.create_partial()?;
            let mut out = BufWriter::with_capacity(1 << 16, partial.as_file_mut());
            let entry = builder.finish(&mut out)?;
            out.flush()?;
            drop(out);
            Ok((entry, partial))
        };
        let (entry, partial) = match pushed.and_then(|()| write()) {
            Ok(written) => written,
            Err(error) => return blame(error),
        };
        let is_known = self.journal.wrote_earlier(&entry.file);
        let stored = self.folder.store_partial(partial, &entry.file, entry.head_length.into(), is_known);
        Ok(stored.and_then(|file_hash| self.journal.record_texture(key, file_hash, &entry)).map(|()| entry))
    }
}

/// It allows for the colour that JPEG's rounding adds.
fn is_grey([red, green, blue, _]: [u8; 4]) -> bool {
    red.abs_diff(green) <= 8 && green.abs_diff(blue) <= 8
}
