//! Buffers and their views. Only the range that is asked for is mapped, and only while it is used.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;

use super::{
    compressed::{self, ViewCache},
    json::{Uint, View},
};
use crate::import::{
    error::{ImportError, Result, malformed, require},
    file::SourceFile,
};

pub(super) enum Buffer {
    File(SourceFile, Range<u64>),
    Memory(Bytes),
    /// Why it cannot be read. That is an error only for a primitive that needs it.
    Unreadable(String),
}

pub(super) fn is_data_uri(uri: &str) -> bool {
    data_url::DataUrl::process(uri).is_ok()
}

impl Buffer {
    pub fn open(source: &SourceFile, uri: &str) -> Self {
        if let Ok(url) = data_url::DataUrl::process(uri) {
            return match url.decode_to_vec() {
                Ok((bytes, _)) => Self::Memory(bytes.into()),
                Err(error) => Self::Unreadable(format!("its data URI is damaged: {error}")),
            };
        }
        // Strip stray whitespace, as the specification recommends.
        let uri = uri.trim_matches(|letter| letter <= ' ').replace(['\t', '\n', '\r'], "");
        let name = percent_encoding::percent_decode_str(&uri).decode_utf8_lossy();
        let file = source.resolve_relative(&name, &["bin", "glbin", "glbuf"]);
        // Reading nothing finds a file that may not be read, or is damaged in its ZIP, before every primitive does.
        let readable_length =
            |file: &SourceFile| file.length().and_then(|length| file.read_range(0..0).map(|_| length));
        match file.and_then(|file| Ok((readable_length(&file)?, file))) {
            Ok((length, file)) => Self::File(file, 0..length),
            Err(error) => Self::Unreadable(format!("{:?}: {error}", name.chars().take(200).collect::<String>())),
        }
    }

    fn check(&self, end: u64) -> Result<()> {
        let (length, name) = match self {
            Self::File(file, range) => (range.end - range.start, file.path.file_name().unwrap_or_default()),
            Self::Memory(bytes) => (bytes.len() as u64, "the data URI".as_ref()),
            Self::Unreadable(cause) => return Err(malformed!("{cause}")),
        };
        require!(end <= length, "{} is cut short: {end} bytes are needed, and it has {length}", name.display());
        Ok(())
    }
}

pub(super) struct Buffers {
    pub buffers: Vec<Buffer>,
    /// Each buffer's length according to the JSON.
    pub declared_lengths: Vec<u64>,
    pub views: Vec<View>,
    /// For each compressed view that many primitives share, its key in the cache.
    pub cache_keys: Vec<Option<usize>>,
    pub cache: Arc<ViewCache>,
}

impl Buffers {
    pub fn view(&self, index: Uint) -> Result<&View> {
        index.of(&self.views, "buffer view")
    }

    /// Checks, without reading them, that a view has `end` bytes.
    pub fn check(&self, index: Uint, end: u64) -> Result<()> {
        let view = self.view(index)?;
        let check = || {
            let (buffer, stored) = view.stored_end();
            let length = view.meshopt().map_or(Ok(view.byte_length.0), compressed::check)?;
            require!(end <= length, "{end} bytes are needed, and it has {length}");
            buffer
                .of(&self.buffers, "buffer")?
                .check(stored)
                .map_err(|error| error.at(format_args!("buffer {}", buffer.0)))
        };
        check().map_err(|error| error.at(format_args!("buffer view {}", index.0)))
    }

    /// Why a view cannot be read, if that is its buffer's fault: it is missing, or shorter than declared. The error is
    /// the same for all of the buffer's views.
    pub fn buffer_error(&self, view: Uint) -> Option<ImportError> {
        let (index, end) = self.view(view).ok()?.stored_end();
        let buffer = index.of(&self.buffers, "buffer").ok()?;
        buffer.check(end).err()?;
        let error = buffer.check(self.declared_lengths[index.0 as usize]).err()?;
        Some(error.at(format_args!("buffer {}", index.0)))
    }

    /// Bytes of a view, decompressed.
    pub fn read(&self, index: Uint, range: Range<u64>) -> Result<Bytes> {
        self.check(index, range.end)?;
        let view = self.view(index)?;
        let Some(meshopt) = view.meshopt() else {
            return self.stored(view.buffer, view.byte_offset.0 + range.start, range.end - range.start);
        };
        let decode = || {
            let stored = self.stored(meshopt.buffer, meshopt.byte_offset.0, meshopt.byte_length.0)?;
            compressed::decode(meshopt, &stored).map_err(|error| error.at(format_args!("buffer view {}", index.0)))
        };
        let decoded = match self.cache_keys[index.0 as usize] {
            Some(key) => self.cache.get_or_decode(key, decode)?,
            None => decode()?,
        };
        Ok(decoded.slice(range.start as usize..range.end as usize))
    }

    fn stored(&self, buffer: Uint, start: u64, length: u64) -> Result<Bytes> {
        match buffer.of(&self.buffers, "buffer")? {
            Buffer::File(file, within) => file.read_range(within.start + start..within.start + start + length),
            Buffer::Memory(bytes) => Ok(bytes.slice(start as usize..(start + length) as usize)),
            Buffer::Unreadable(cause) => Err(malformed!("{cause}")),
        }
    }
}
