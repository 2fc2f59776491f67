//! The images that a plan's materials use. Like a part, an image is read only when it is converted.

use std::{
    collections::BTreeMap,
    fmt,
    hash::{Hash, Hasher},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use glam::UVec2;
use vgeo_format::MaterialOf;

use super::failure::PartError;

/// A material whose textures are images that are not converted yet.
pub type SourceMaterial = MaterialOf<Image>;

/// A handle to an image, which is cheap to clone. Handles of the same file are equal.
#[derive(Clone)]
pub struct Image {
    inner: Arc<Inner>,
    /// Whether it is a photograph with the light already in it. As a base colour, it then makes its material unlit.
    pub(crate) has_baked_light: bool,
}

struct Inner {
    name: String,
    source: String,
    /// Equal for images that are known to be the same without reading them.
    identity: String,
    content: Content,
}

pub(crate) enum Content {
    /// The bytes of an image file, which may be embedded in another file.
    Encoded { read: Box<dyn Fn() -> Result<Bytes, PartError> + Send + Sync>, file: Option<ImageFile> },
    /// RGBA pixels from a function.
    Generated { size: UVec2, generate: Box<dyn Fn() -> Vec<u8> + Send + Sync> },
    /// Red, green, blue and alpha, each taken from another image. A channel without one is 255.
    Packed([Option<(Image, Channel)>; 4]),
    /// The images of a UDIM set, by tile number. Loading a part replaces the set by its tiles.
    Udim(BTreeMap<u32, Image>),
    /// Why there is nothing to read.
    Missing(String),
}

pub(crate) struct ImageFile {
    /// The canonical path.
    pub path: PathBuf,
    /// Whether it lies outside the folder of the model that uses it.
    pub is_outside: bool,
}

/// What a packed image takes from another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Channel {
    Red,
    Green,
    Blue,
    /// Alpha if any pixel is not opaque, and otherwise green, which in a grey mask is its brightness.
    Opacity,
}

impl Image {
    /// A procedural image. `generate` returns rows of RGBA pixels, top row first. It may be called more than once, and
    /// must return the same pixels each time.
    pub fn generated(
        name: impl Into<String>,
        size: UVec2,
        generate: impl Fn() -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (name, identity) = (name.into(), format!("generated {}", COUNT.fetch_add(1, Relaxed)));
        let content = Content::Generated { size, generate: Box::new(generate) };
        Self { inner: Arc::new(Inner { source: name.clone(), name, identity, content }), has_baked_light: false }
    }

    /// `source` says where it is, for messages. Unless it is a file, that must also tell it from all other images.
    pub(crate) fn new(name: impl Into<String>, source: String, content: Content) -> Self {
        let identity = match &content {
            Content::Encoded { file: Some(file), .. } => format!("file {:?} {}", file.path, file.is_outside),
            Content::Packed(channels) => format!("packed {channels:?}"),
            _ => format!("at {source}"),
        };
        Self { inner: Arc::new(Inner { name: name.into(), source, identity, content }), has_baked_light: false }
    }

    /// `None` if there is no channel.
    pub(crate) fn packed(channels: [Option<(Image, Channel)>; 4]) -> Option<Self> {
        let first = channels.iter().flatten().next()?.0.clone();
        Some(Self::new(first.name(), first.source().into(), Content::Packed(channels)))
    }

    /// Its name in the manifest, which is never a path.
    pub fn name(&self) -> &str {
        &self.inner.name
    }

    /// Where it comes from, for messages.
    pub fn source(&self) -> &str {
        &self.inner.source
    }

    pub(crate) fn content(&self) -> &Content {
        &self.inner.content
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self.content(), Content::Missing(_))
    }

    /// The images that it is put together from, or else itself.
    pub(crate) fn leaves(&self) -> Vec<&Image> {
        match self.content() {
            Content::Packed(channels) => channels.iter().flatten().flat_map(|(image, _)| image.leaves()).collect(),
            Content::Udim(tiles) => tiles.values().collect(),
            _ => vec![self],
        }
    }

    /// The canonical paths of the image files that it is read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.leaves().into_iter().filter_map(|leaf| match leaf.content() {
            Content::Encoded { file: Some(file), .. } => Some(file.path.as_path()),
            _ => None,
        })
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.inner.identity == other.inner.identity
    }
}

impl Eq for Image {}

impl Hash for Image {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.inner.identity.hash(state);
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({})", self.inner.identity)
    }
}

/// As text that tells it from other images, so that materials can be compared by their JSON.
impl serde::Serialize for Image {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.inner.identity, self.has_baked_light).serialize(serializer)
    }
}
