//! From whatever a user names (a container, a manifest, a folder or a server) to a manifest and its sources.

mod index;
mod open;

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

pub use self::index::SceneIndex;
use crate::{
    ContentId, Location, Manifest, ManifestError,
    source::{ByteSource, Bytes, MemorySource, Pending, Reply, SourceError, Storage},
};

/// A valid manifest, and where each of its geometries and textures is read from.
#[derive(Clone)]
pub struct Scene {
    /// The manifest's or the lone container's path or URL, for messages.
    pub name: String,
    /// A lone container has a manifest of one instance, at the origin.
    pub manifest: Manifest,
    /// One for each of the manifest's geometries, in order.
    pub containers: Vec<ContainerSource>,
    /// The bytes of each of the manifest's textures, in order: from 0, wherever in its file it lies.
    pub textures: Vec<Arc<dyn ByteSource>>,
}

/// Where one container is read from. Whether it is there shows only when it is read.
#[derive(Clone)]
pub struct ContainerSource {
    /// The container's bytes, from 0, wherever in its file it lies.
    pub source: Arc<dyn ByteSource>,
    /// The id that its head must have.
    pub content_id: ContentId,
    /// Exactly the head, which hashes to that id, if it is at hand; if not, read it from the source.
    pub head: Option<Bytes>,
}

/// What a location turned out to hold.
pub enum Opened {
    /// One scene.
    Scene(Box<Scene>),
    /// Several, to choose from.
    Choice(Vec<SceneChoice>),
}

/// One of a folder's scenes.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SceneChoice {
    /// Its path below the folder. This is untrusted text.
    pub name: String,
    /// What to open.
    pub location: Location,
}

/// Why a location gives no scene. Each message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum SceneError {
    /// A file could not be read.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// A folder holds no scene.
    #[error("{name}: no scene is here ({}: {cause})", Manifest::FILE_NAME)]
    Empty {
        /// The folder's path or URL.
        name: String,
        /// Why its manifest could not be read.
        cause: String,
    },
    /// A manifest is not valid.
    #[error("{name}: {cause}")]
    Manifest {
        /// The manifest's path or URL.
        name: String,
        /// What is wrong with it.
        cause: ManifestError,
    },
    /// A lone container is not valid.
    #[error("{name}: {cause}")]
    Container {
        /// The container's path or URL.
        name: String,
        /// What is wrong with it.
        cause: crate::FormatError,
    },
    /// One scene was needed, and a folder holds several.
    #[error("{name} holds {} scenes; name one: {}", choices.len(), first_names(choices))]
    Several {
        /// The folder's path or URL.
        name: String,
        /// Its scenes.
        choices: Vec<SceneChoice>,
    },
}

fn first_names(choices: &[SceneChoice]) -> String {
    const SHOWN: usize = 20;
    let names = choices.iter().take(SHOWN).map(|choice| choice.name.as_str());
    names.chain((choices.len() > SHOWN).then_some("...")).collect::<Vec<_>>().join(", ")
}

impl Scene {
    /// The scene of one container in memory.
    pub fn from_container(name: &str, container: impl Into<Bytes>) -> Result<Self, SceneError> {
        let bytes: Bytes = container.into();
        let start = crate::source::Fetched { source_length: bytes.len() as u64, bytes: bytes.clone() };
        open::lone_container(Arc::new(MemorySource::new(name, bytes)), name, start)
    }

    /// Opens the one scene at `location` and waits for it. This is for tools; a frame polls a [`SceneLoader`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn open_blocking(storage: &Storage, location: &Location) -> Result<Self, SceneError> {
        match futures_lite::future::block_on(open::open(storage, location))? {
            Opened::Scene(scene) => Ok(*scene),
            Opened::Choice(choices) => Err(SceneError::Several { name: location.to_string(), choices }),
        }
    }
}

/// Opens a scene in the background: on a thread, or in a browser on the event loop. Dropping it cancels its reads.
///
/// A manifest costs two requests, with its heads; a lone container one, of at most 8 KiB.
pub struct SceneLoader {
    name: String,
    pending: Option<Pending<Result<Opened, SceneError>>>,
}

impl SceneLoader {
    /// Starts to open a container, a manifest, or a folder: its `scene.json`, or else the scenes in and below it.
    pub fn start(storage: &Storage, location: Location) -> Self {
        let (name, storage) = (location.to_string(), storage.clone());
        let pending = Reply::to_future(|reply| {
            let task = async move {
                if let Some(opened) = reply.unless_cancelled(open::open(&storage, &location)).await {
                    reply.send(opened);
                }
            };
            #[cfg(target_arch = "wasm32")]
            wasm_bindgen_futures::spawn_local(task);
            // A failure to start drops the reply, which `poll` reports.
            #[cfg(not(target_arch = "wasm32"))]
            let _ =
                std::thread::Builder::new().name("vgeo-scene".into()).spawn(|| futures_lite::future::block_on(task));
        });
        Self { name, pending: Some(pending) }
    }

    /// Gives the outcome once, and `None` before and after. It never waits.
    pub fn poll(&mut self) -> Option<Result<Opened, SceneError>> {
        let pending = Pin::new(self.pending.as_mut()?);
        let Poll::Ready(outcome) = pending.poll(&mut Context::from_waker(Waker::noop())) else { return None };
        self.pending = None;
        Some(
            outcome
                .unwrap_or_else(|| Err(SourceError::new(&self.name, "no thread could be started to open it").into())),
        )
    }
}
