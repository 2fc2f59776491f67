//! Loads the panorama of `--environment`, without holding up a frame.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use anyhow::{Context as _, ensure};
use glam::UVec2;
use vgeo_render::{
    Panorama, Runtime,
    format::{
        Location,
        source::{Fetched, SourceError, Storage},
    },
};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Enough for a panorama of 16,384 × 8,192.
const MAX_DECODED_BYTES: u64 = 3 << 29;

type Read = Pin<Box<dyn Future<Output = Result<Fetched, SourceError>>>>;

/// Keeps a runtime's environment in line with the option.
#[derive(Default)]
pub(crate) struct EnvironmentLoader {
    /// The path or URL that was last asked for.
    asked: Option<String>,
    read: Option<(Location, Read)>,
}

impl EnvironmentLoader {
    pub fn is_loading(&self) -> bool {
        self.read.is_some()
    }

    /// Starts loading `wanted` if it is new, and sets it once it has been read. A failure is reported once, and leaves the
    /// environment as it was.
    pub fn poll(&mut self, runtime: &mut Runtime, wanted: &Option<String>) -> anyhow::Result<()> {
        if self.asked != *wanted {
            (self.asked, self.read) = (wanted.clone(), None);
            let Some(wanted) = wanted else { return Ok(runtime.set_environment(None)?) };
            let location: Location = wanted.parse()?;
            let read = Storage::default().open(&location).read_async(0..MAX_FILE_BYTES);
            self.read = Some((location, Box::pin(read)));
        }
        let Some((location, mut read)) = self.read.take() else { return Ok(()) };
        match read.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Pending => self.read = Some((location, read)),
            Poll::Ready(file) => set(runtime, &file?).with_context(|| location.to_string())?,
        }
        Ok(())
    }
}

fn set(runtime: &mut Runtime, file: &Fetched) -> anyhow::Result<()> {
    ensure!(file.source_length <= MAX_FILE_BYTES, "an environment has at most {} GiB", MAX_FILE_BYTES >> 30);
    let mut reader = image::ImageReader::with_format(std::io::Cursor::new(&file.bytes), image::ImageFormat::Hdr);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let image = reader.decode().context("not a readable Radiance .hdr panorama")?.into_rgb32f();
    let size = UVec2::from(image.dimensions());
    Ok(runtime.set_environment(Some(Panorama { size, radiance: image.as_raw().as_chunks().0 }))?)
}
