//! Runs decoding off the render thread: on threads of its own or, in a browser, for a slice of each frame.

use crossbeam_channel::{Receiver, Sender};
use vgeo_format::PageDecoder;

pub(crate) type Job = Box<dyn FnOnce(&mut PageDecoder) + Send>;

/// The threads end when this, and every clone of `jobs`, is dropped.
pub(crate) struct Decoders {
    pub jobs: Sender<Job>,
    /// The queue and its decoder, where no thread could be started to serve it.
    inline: Option<(Receiver<Job>, PageDecoder)>,
}

impl Decoders {
    const MAX_THREADS: usize = 8;
    /// The job that starts last may overrun this, and the total should stay under 2 ms.
    const INLINE_TIME: std::time::Duration = std::time::Duration::from_micros(1500);

    pub fn new() -> Self {
        let (jobs, queue) = crossbeam_channel::unbounded::<Job>();
        let spawn = || {
            let queue = queue.clone();
            std::thread::Builder::new().name("vgeo-decode".into()).spawn(move || {
                let mut decoder = PageDecoder::default();
                queue.iter().for_each(|job| job(&mut decoder));
            })
        };
        let wanted =
            std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, Self::MAX_THREADS));
        let started = (0..wanted).filter(|_| spawn().is_ok()).count();
        Self { jobs, inline: (started == 0).then(|| (queue, PageDecoder::default())) }
    }

    /// Frees a value on a decoding thread.
    pub fn drop_later(&self, value: impl Send + 'static) {
        post(&self.jobs, Box::new(|_| drop(value)));
    }

    /// Runs jobs on this thread for a while, if there are no others.
    pub fn run_inline(&mut self) {
        let Some((queue, decoder)) = &mut self.inline else { return };
        let start = web_time::Instant::now();
        while start.elapsed() < Self::INLINE_TIME
            && let Ok(job) = queue.try_recv()
        {
            job(decoder);
        }
    }
}

/// Sends a message, or drops it if the receiver is gone: then nobody is waiting for it.
pub(crate) fn post<T>(channel: &Sender<T>, message: T) {
    let _ = channel.send(message);
}
