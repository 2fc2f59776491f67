//! Opens a scene in the background. It needs no GPU, so it can run while the device is being created.

#[cfg(not(target_arch = "wasm32"))]
mod cache;
#[cfg(not(target_arch = "wasm32"))]
mod mesh;

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use anyhow::{Context, anyhow};
use vgeo_render::format::{Location, Opened, SceneLoader, source::Storage};

use crate::{Options, link::SAMPLE, sample};

/// A message from a background job to its [`Opening`].
#[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "a page converts no meshes"))]
enum JobEvent {
    /// A description of the current step, and the fraction done if known.
    Progress(String, Option<f32>),
    Note(String),
    Done(anyhow::Result<Opened>),
}

enum Work {
    Loading(SceneLoader),
    /// Looking in the page's own folder, which may have no scene.
    #[cfg(target_arch = "wasm32")]
    Looking(SceneLoader),
    /// Loading a dropped file. Messages show its name instead of its `blob:` URL.
    #[cfg(target_arch = "wasm32")]
    Dropped {
        loader: SceneLoader,
        url: String,
        name: String,
    },
    Job(Receiver<JobEvent>),
}

/// A source that is being opened.
pub(crate) struct Opening {
    /// An absolute path or URL that opens the same source again.
    pub source: Option<String>,
    pub activity: String,
    pub progress: Option<f32>,
    pub notes: Vec<String>,
    work: Work,
}

/// The path of `location`, if it is a mesh file that must be converted first.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn mesh_file(location: &Location) -> Option<std::path::PathBuf> {
    location.as_path().filter(|path| vgeo_build::import::is_mesh_file(path) && !path.is_dir()).map(Into::into)
}

impl Opening {
    /// Starts to open the source of `options`. Any error is returned by [`poll`](Self::poll).
    pub fn start(options: &Options) -> Self {
        let source = options.source.as_deref().unwrap_or(SAMPLE);
        if source == SAMPLE {
            return Self::spawn(SAMPLE.into(), "Building the sample".into(), |_| {
                Ok(Opened::Scene(sample::build()?.into()))
            });
        }
        let location = match source.parse().context("the source") {
            Ok(location) => location,
            Err(error) => return Self::spawn(source.into(), String::new(), |_| Err(error)),
        };
        let activity = format!("Opening {location}");
        let source = match &location {
            Location::Path(path) => std::path::absolute(path).map_or(source.into(), |path| path.display().to_string()),
            Location::Url(url) => url.to_string(),
        };
        #[cfg(not(target_arch = "wasm32"))]
        if let Some(path) = mesh_file(&location) {
            let up = options.up;
            return Self::spawn(source, activity, move |events| {
                mesh::open_mesh(&cache::Cache::of_user()?, &path, up, events)
            });
        }
        Self::new(Some(source), activity, Work::Loading(SceneLoader::start(&Storage::default(), location)))
    }

    fn new(source: Option<String>, activity: String, work: Work) -> Self {
        Self { source, activity, progress: None, notes: Vec::new(), work }
    }

    /// Opens the scene in the page's own folder, or the sample if there is none.
    #[cfg(target_arch = "wasm32")]
    pub fn beside_page(folder: url::Url) -> Self {
        let loader = SceneLoader::start(&Storage::default(), Location::Url(folder.clone()));
        Self::new(Some(folder.into()), "Looking for a scene".into(), Work::Looking(loader))
    }

    /// Opens a file that was dropped on the page. It has no source that a link could name.
    #[cfg(target_arch = "wasm32")]
    pub fn dropped(blob: url::Url, name: String) -> Self {
        let location = Location::Url(blob);
        let (url, loader) = (location.to_string(), SceneLoader::start(&Storage::default(), location));
        Self::new(None, format!("Opening {name}"), Work::Dropped { loader, url, name })
    }

    /// Waits up to `time` for the outcome, and returns the error if it has failed by then.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn unless_failed_within(mut self, time: std::time::Duration) -> anyhow::Result<Self> {
        let start = web_time::Instant::now();
        while start.elapsed() < time {
            if let Some(outcome) = self.poll() {
                let (sender, receiver) = mpsc::channel();
                drop(sender.send(JobEvent::Done(Ok(outcome?))));
                return Ok(Self { work: Work::Job(receiver), ..self });
            }
            std::thread::sleep(time / 100);
        }
        Ok(self)
    }

    fn spawn(
        source: String,
        activity: String,
        job: impl FnOnce(&Sender<JobEvent>) -> anyhow::Result<Opened> + Send + 'static,
    ) -> Self {
        let (events, receiver) = mpsc::channel();
        let run = move || drop(events.send(JobEvent::Done(job(&events))));
        // A failure to start drops the sender, which `poll` reports.
        #[cfg(not(target_arch = "wasm32"))]
        drop(std::thread::Builder::new().name("vgeo-open".into()).spawn(run));
        #[cfg(target_arch = "wasm32")]
        run();
        Self::new(Some(source), activity, Work::Job(receiver))
    }

    /// The outcome, once there is one. It never waits.
    pub fn poll(&mut self) -> Option<anyhow::Result<Opened>> {
        let events = match &mut self.work {
            Work::Loading(loader) => return Some(loader.poll()?.map_err(Into::into)),
            #[cfg(target_arch = "wasm32")]
            Work::Looking(loader) => match loader.poll()? {
                Err(vgeo_render::format::SceneError::Empty { .. }) => {
                    *self = Self::start(&Options::default());
                    return self.poll();
                }
                outcome => return Some(outcome.map_err(Into::into)),
            },
            #[cfg(target_arch = "wasm32")]
            Work::Dropped { loader, url, name } => {
                let mut outcome = loader.poll()?.map_err(|error| anyhow!(error.to_string().replace(&*url, name)));
                if let Ok(Opened::Scene(scene)) = &mut outcome {
                    scene.name.clone_from(name);
                }
                return Some(outcome);
            }
            Work::Job(events) => events,
        };
        loop {
            match events.try_recv() {
                Ok(JobEvent::Progress(activity, fraction)) => (self.activity, self.progress) = (activity, fraction),
                Ok(JobEvent::Note(note)) => self.notes.push(note),
                Ok(JobEvent::Done(outcome)) => return Some(outcome),
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => return Some(Err(anyhow!("{} was cut short", self.activity))),
            }
        }
    }
}
