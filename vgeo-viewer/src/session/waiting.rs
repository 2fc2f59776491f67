//! Spaces frames out while a scene waits for its source. Only a frame takes in what has arrived, so drawing cannot
//! stop, but drawing at full speed would keep a core or the GPU busy for as long as a slow server takes.

use std::time::Duration;

/// This many unchanged frames are drawn at full speed: feedback, planning and TAA all need a few.
const PROMPT_FRAMES: u32 = 16;
/// Each pause is this much longer than the last, so pausing adds at most a quarter to a wait.
const GROWTH: f64 = 1.25;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A scene's revision, the requests that it has made, and the bytes that it has read.
pub(super) type Progress = [u64; 3];

#[derive(Default)]
pub(super) struct Waiting {
    progress: Option<Progress>,
    unchanged_frames: u32,
}

impl Waiting {
    /// Counts a frame. `progress` is `None` if the view has changed, or nothing is awaited.
    pub fn count_frame(&mut self, progress: Option<Progress>) {
        let is_unchanged = progress.is_some() && progress == self.progress;
        self.unchanged_frames = if is_unchanged { self.unchanged_frames.saturating_add(1) } else { 0 };
        self.progress = progress;
    }

    /// How long to wait before the next frame.
    pub fn pause(&self) -> Duration {
        let Some(pauses) = self.unchanged_frames.checked_sub(PROMPT_FRAMES) else { return Duration::ZERO };
        Duration::from_secs_f64((1e-3 * GROWTH.powf(pauses.into())).min(LONGEST_PAUSE.as_secs_f64()))
    }

    /// Whether nothing has arrived for several seconds.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn is_stalled(&self) -> bool {
        self.pause() == LONGEST_PAUSE
    }
}
