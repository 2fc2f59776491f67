//! Bounds the time that one update spends on starting loads.

use std::time::Duration;

use web_time::Instant;

/// Starting a load wakes a thread, which can take 20 µs. So after the first few, an update starts them for this long only.
const STARTING_TIME: Duration = Duration::from_micros(250);
const GUARANTEED_STARTS: u32 = 16;

pub(crate) struct StartLimit {
    starts: u32,
    deadline: Instant,
}

impl StartLimit {
    pub fn new() -> Self {
        Self { starts: 0, deadline: Instant::now() + STARTING_TIME }
    }

    pub fn count_start(&mut self) {
        self.starts += 1;
    }

    pub fn is_reached(&self) -> bool {
        self.starts >= GUARANTEED_STARTS && Instant::now() > self.deadline
    }
}
