//! A bucket queue of points, ordered by cost to within an eighth. Costs only rise, so they are updated lazily: a point
//! is re-evaluated when it is popped, not whenever a neighbour changes.

const NONE: u32 = u32::MAX;

pub(super) struct Queue {
    first: [u32; 2048],
    next: Vec<u32>,
    current: usize,
}

impl Queue {
    pub fn new(points: usize) -> Self {
        Self { first: [NONE; 2048], next: vec![NONE; points], current: 0 }
    }

    fn bucket(cost: f32) -> usize {
        (cost.to_bits() >> 20) as usize % 2048
    }

    pub fn push(&mut self, point: u32, cost: f32) {
        self.next[point as usize] = std::mem::replace(&mut self.first[Self::bucket(cost)], point);
    }

    pub fn is_in_current_bucket(&self, cost: f32) -> bool {
        Self::bucket(cost) <= self.current
    }

    /// The lowest cost of the current bucket.
    pub fn cost(&self) -> f32 {
        f32::from_bits((self.current as u32) << 20)
    }

    pub fn pop(&mut self) -> Option<u32> {
        self.current += self.first[self.current..].iter().position(|&point| point != NONE)?;
        let point = self.first[self.current];
        self.first[self.current] = self.next[point as usize];
        Some(point)
    }
}
