//! Keeps the files of a cached scene from being deleted while a viewer streams them.
//!
//! A source opens its file anew for each read, so an open handle protects nothing. A pin is a list of the scene's
//! files, on which the viewer holds a shared lock. A list that nobody has locked is stale.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    path::Path,
    sync::Arc,
};

use tempfile::NamedTempFile;
use vgeo_render::format::{
    Scene,
    source::{ByteSource, Reply},
};

use super::{LockedFolder, entries};

const PREFIX: &str = "pin-";

pub(in crate::opening) struct Pin {
    _list: NamedTempFile,
}

impl Pin {
    /// Pins the files of `scene` until the last of its sources is dropped.
    pub fn attach(folder: &LockedFolder, scene: &mut Scene) -> io::Result<()> {
        let manifest = &scene.manifest;
        let containers = manifest.geometries.iter().map(|geometry| &*geometry.file);
        let textures = manifest.textures.iter().map(|texture| &*texture.file);
        let names: Vec<&str> =
            containers.chain(textures).chain(manifest.heads.iter().map(|heads| &*heads.file)).collect();
        let mut list = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&folder.path)?;
        list.write_all(names.join("\n").as_bytes())?;
        list.as_file().lock_shared()?;

        let pin = Arc::new(Self { _list: list });
        for source in scene.containers.iter_mut().map(|container| &mut container.source).chain(&mut scene.textures) {
            *source = Arc::new(PinnedSource { source: source.clone(), _pin: pin.clone() });
        }
        Ok(())
    }
}

struct PinnedSource {
    source: Arc<dyn ByteSource>,
    _pin: Arc<Pin>,
}

impl ByteSource for PinnedSource {
    fn name(&self) -> &str {
        self.source.name()
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        self.source.read(range, reply);
    }
}

/// The names of a locked folder's live pins, and of the files that they list. Stale pins are deleted.
pub(super) fn pinned_files(folder: &Path) -> HashSet<OsString> {
    let mut pinned = HashSet::new();
    for pin in entries(folder).filter(|file| file.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        if File::options().write(true).open(pin.path()).is_ok_and(|list| list.try_lock().is_ok()) {
            let _ = fs::remove_file(pin.path());
        } else if let Ok(names) = fs::read_to_string(pin.path()) {
            pinned.extend(names.lines().map(OsString::from).chain([pin.file_name()]));
        }
    }
    pinned
}
