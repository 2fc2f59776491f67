//! Switches a session from one scene to the next. If any step fails, the previous scene stays or is restored.

use anyhow::{Context, anyhow};
use vgeo_render::{
    Placed,
    format::{Location, Opened, Scene},
};

use super::Session;
use crate::{Opening, Options, Pose, catcher::Catcher, overview::SceneOverview, state::SceneReading};

/// A source that was asked for, and is not shown yet.
pub(super) struct Request {
    /// `None` while one of a folder's scenes is to be chosen.
    opening: Option<Opening>,
    /// The options to apply once it is open.
    options: Options,
    /// The session's options when the request was made. Any that the user has changed since override `options`.
    before: Options,
    /// Whether it is one of the session's choices.
    is_choice: bool,
}

impl Request {
    pub fn new(options: Options, opening: Opening, before: &Options) -> Self {
        Self { opening: Some(opening), options, before: before.clone(), is_choice: false }
    }
}

/// The scene that is loaded in the runtime.
pub(super) struct ShownScene {
    pub scene: Box<Scene>,
    pub notes: Vec<String>,
    pub placed: Placed,
    /// How many instances each geometry has.
    pub uses: Vec<u32>,
    pub reading: SceneReading,
    /// How many geometries were opening and failed when `reading` was taken.
    pub counted: Option<(u32, u32)>,
}

/// A scene that is not loaded in the runtime, with the options and pose to show it with.
pub(super) struct UnloadedScene {
    scene: Box<Scene>,
    notes: Vec<String>,
    overview: SceneOverview,
    options: Options,
    pose: Pose,
}

impl Session {
    /// The scene that is shown.
    pub fn scene(&self) -> Option<&Scene> {
        self.shown.as_ref().map(|shown| &*shown.scene)
    }

    /// The source that is being opened.
    pub fn opening(&self) -> Option<&Opening> {
        self.request.as_ref()?.opening.as_ref()
    }

    /// Whether the user has yet to choose one of a folder's scenes.
    pub fn is_choosing(&self) -> bool {
        match &self.request {
            Some(request) => request.opening.is_none(),
            None => self.shown.is_none() && !self.choices.is_empty(),
        }
    }

    /// The current options with a new source, and with the pose and the sun reset.
    pub fn options_for(&self, source: String) -> Options {
        Options { source: Some(source), eye: None, at: None, fov: None, sun: None, ..self.options.clone() }
    }

    /// Requests another source. The current scene and options stay until it is open, and also if it fails.
    pub fn open(&mut self, options: Options, opening: Opening) {
        (self.error, self.notes) = (None, Vec::new());
        self.request = Some(Request::new(options, opening, &self.options));
    }

    /// Opens one of a folder's scenes. The first to be shown gets the options that the folder was opened with.
    pub fn choose(&mut self, index: usize) {
        let Some(choice) = self.choices.get(index) else { return };
        let source = match &choice.location {
            Location::Path(path) => path.display().to_string(),
            Location::Url(url) => url.to_string(),
        };
        let options = match self.request.take().filter(|request| request.is_choice) {
            Some(Request { options, before, .. }) => {
                Options { source: Some(source), ..options.with_changes(&before, &self.options) }
            }
            None => self.options_for(source),
        };
        self.error = None;
        let opening = Opening::start(&options);
        self.request = Some(Request { is_choice: true, ..Request::new(options, opening, &self.options) });
    }

    /// Cancels the pending request, and keeps the current scene.
    pub fn cancel_request(&mut self) {
        if self.request.take().is_some_and(|request| request.is_choice) {
            self.choices.clear();
        }
    }

    /// Clears the error and the notes, and cancels a pending choice if a scene is shown.
    pub fn dismiss(&mut self) {
        (self.error, self.notes) = (None, Vec::new());
        if let Some(shown) = &mut self.shown {
            shown.notes.clear();
            if self.is_choosing() {
                self.cancel_request();
            }
        }
    }

    /// Applies new options and their pose to the current scene, and to one that is being opened.
    pub fn adopt(&mut self, options: Options) -> anyhow::Result<()> {
        let onto = |old: &Options| Options { source: old.source.clone(), up: old.up, ..options.clone() };
        (self.pose, self.options) = (first_pose(&options, self.pose)?, onto(&self.options));
        if let Some(request) = &mut self.request {
            (request.options, request.before) = (onto(&request.options), self.options.clone());
        }
        Ok(())
    }

    /// Sets the camera, also for a scene that is being opened.
    #[cfg(any(target_arch = "wasm32", test))]
    pub fn look(&mut self, eye: glam::DVec3, at: glam::DVec3) -> anyhow::Result<()> {
        self.pose = Pose { eye, at, ..self.pose }.checked()?;
        if let Some(Request { options, .. }) = &mut self.request {
            (options.eye, options.at) = (Some(eye), Some(at));
        }
        Ok(())
    }

    /// Sets τ, also for a scene that is being opened with a different τ.
    #[cfg(target_arch = "wasm32")]
    pub fn set_tau(&mut self, tau: f64) {
        self.options.tau = tau;
        self.request.iter_mut().for_each(|request| request.options.tau = tau);
    }

    /// Shows the requested scene if it has opened since the last call, and returns whether it has.
    pub fn poll_opening(&mut self) -> anyhow::Result<bool> {
        self.check_new_scene()?;
        let Some(request) = &mut self.request else { return Ok(false) };
        let Some(outcome) = request.opening.as_mut().and_then(Opening::poll) else { return Ok(false) };
        let (source, notes) = request.opening.take().map(|opening| (opening.source, opening.notes)).unwrap_or_default();
        let options = Options { source, ..request.options.clone().with_changes(&request.before, &self.options) };
        let shown = match outcome {
            Ok(Opened::Choice(choices)) => {
                (self.choices, request.is_choice) = (choices, true);
                return Ok(false);
            }
            Ok(Opened::Scene(scene)) => self.replace_scene(scene, notes, options),
            Err(error) => Err(error),
        };
        // After a choice that fails, another can be made.
        let ended = self.request.take_if(|request| shown.is_ok() || !request.is_choice);
        if shown.is_ok() && ended.is_some_and(|request| !request.is_choice) {
            self.choices.clear();
        }
        shown.map(|()| true)
    }

    fn replace_scene(&mut self, scene: Box<Scene>, notes: Vec<String>, options: Options) -> anyhow::Result<()> {
        let overview = SceneOverview::of(&scene.manifest);
        let pose = first_pose(&options, overview.home(self.size)).with_context(|| scene.name.clone())?;
        // Unload the old scene first: both together might not fit the budgets or the device's limits.
        let old = self.unload();
        self.fallback = self.fallback.take().or(old);
        self.show(UnloadedScene { scene, notes, overview, options, pose }).or_else(|error| self.fall_back(error))
    }

    /// Restores the previous scene if the new one's containers fail to open or its roots do not fit. That is known only
    /// after its first frames.
    fn check_new_scene(&mut self) -> anyhow::Result<()> {
        if self.fallback.is_some() && self.shown.as_ref().is_some_and(|shown| shown.counted.is_some()) {
            self.check_scene().or_else(|error| self.fall_back(error))?;
            self.fallback.take_if(|_| self.runtime.scene().residency().stats().opening == 0);
        }
        Ok(())
    }

    /// Restores the previous scene, and returns `error`.
    fn fall_back(&mut self, error: anyhow::Error) -> anyhow::Result<()> {
        if let Some(fallback) = self.fallback.take() {
            self.unload();
            self.show(fallback)?;
        }
        Err(error)
    }

    /// Removes the scene from the runtime, and returns it if it was drawable.
    fn unload(&mut self) -> Option<UnloadedScene> {
        let is_drawable = self.check_scene().is_ok();
        let ShownScene { scene, notes, placed, .. } = self.shown.take()?;
        self.runtime.scene_mut().remove_scene(&placed);
        is_drawable.then(|| UnloadedScene {
            scene,
            notes,
            overview: self.overview,
            options: self.options.clone(),
            pose: self.pose,
        })
    }

    fn show(&mut self, UnloadedScene { scene, notes, overview, options, pose }: UnloadedScene) -> anyhow::Result<()> {
        let placed = self.runtime.scene_mut().add_scene(&scene).with_context(|| scene.name.clone())?;
        let mut uses = vec![0; placed.geometries.len()];
        scene.manifest.instances.iter().for_each(|instance| uses[instance.geometry as usize] += 1);
        let reading = SceneReading { name: scene.name.clone(), ..SceneReading::default() };
        self.shown = Some(ShownScene { scene, notes, placed, uses, reading, counted: None });
        (self.overview, self.pose, self.options) = (overview, pose, options);
        (self.is_cut_frozen, self.catcher, self.drawn) = (false, Catcher::new(&self.device), None);
        Ok(())
    }

    /// Whether a container is left out because the table has no room for its pages.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn is_table_full(&self) -> bool {
        use vgeo_render::{GeometryState, LoadError};
        let residency = self.runtime.scene().residency();
        let mut geometries = self.shown.iter().flat_map(|shown| &shown.placed.geometries);
        geometries.any(|&id| matches!(residency.state(id), Some(GeometryState::Failed(LoadError::TooManyPages(_)))))
    }

    /// Fails while the roots do not fit, or no container opens.
    pub(super) fn check_scene(&self) -> anyhow::Result<()> {
        let Some(ShownScene { reading, .. }) = &self.shown else { return Ok(()) };
        self.runtime.scene().residency().check_budgets().with_context(|| reading.name.clone())?;
        match reading.failures.first() {
            Some(only) if reading.containers == 1 => Err(anyhow!("{only}")),
            Some(first) if reading.failed == reading.containers => {
                Err(anyhow!("{}: none of its {} containers opens; the first is {first}", reading.name, reading.failed))
            }
            _ => Ok(()),
        }
    }
}

/// The pose that `options` ask for, with missing values taken from `home`.
fn first_pose(options: &Options, home: Pose) -> anyhow::Result<Pose> {
    let Options { eye, at, fov, .. } = *options;
    Pose { eye: eye.unwrap_or(home.eye), at: at.unwrap_or(home.at), fov: fov.unwrap_or(home.fov) }.checked()
}
