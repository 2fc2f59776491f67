//! A group's triangles, as a walk across edges, cluster after cluster. The idea is the cut-border machine's.
//!
//! Each step names the triangle across an open edge (the *gate*) by its third corner, which is nearly always new or a
//! neighbour on the [`Front`]. It names corners by their places among the cluster's [`Vertices`], as the GPU does.
//!
//! The decoder takes its [`Steps`] from bits, and the encoder from the mesh, so the walk is written once. A linked front
//! over the whole group, as in the original, saves 2% of the bytes, but is slower to walk and leaves the places to be found.

use std::hint::select_unpredictable as select;

use super::{
    front::{Corners, Front, Queue, Ring},
    vertices::{ABSENT, GroupVertices, Named, Vertices},
};
use crate::{FormatError, MAX_CLUSTER_TRIANGLES, error::require};

/// What lies across a gate, the most common first. It is no enum, so that stored steps need no translation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step(pub u8);

impl Step {
    pub const NEW: Self = Self(0);
    pub const NOTHING: Self = Self(1);
    /// The apex is the next vertex of the front, or the one before.
    pub const RIGHT: Self = Self(2);
    pub const LEFT: Self = Self(3);
    /// The same along the border of earlier clusters.
    pub const BORDER_RIGHT: Self = Self(4);
    pub const BORDER_LEFT: Self = Self(5);
    pub const KNOWN: Self = Self(6);
    pub const INVALID: Self = Self(7);
}

/// What one of the first four steps does. They follow one another at random, so they are told apart without branches.
#[repr(align(8))]
struct Effect {
    adds_vertex: bool,
    adds_triangle: bool,
    leaves_open: bool,
    closes_next: bool,
    closes_last: bool,
    /// Which of the triangle's edges join the front: that from the gate's start, and that to its end.
    queues: [bool; 2],
}

static EFFECTS: [Effect; 4] = {
    const fn of(step: u8) -> Effect {
        let (new, right, left) = (step == Step::NEW.0, step == Step::RIGHT.0, step == Step::LEFT.0);
        Effect {
            adds_vertex: new,
            adds_triangle: new | right | left,
            leaves_open: step == Step::NOTHING.0,
            closes_next: right,
            closes_last: left,
            queues: [new | right, new | left],
        }
    }
    [of(0), of(1), of(2), of(3)]
};

/// Tells the walk what it meets.
pub(super) trait Steps {
    /// Whether corner 0, 1 or 2 of a triangle that no gate leads to is new.
    fn is_new(&mut self, corner: usize) -> bool;

    fn step(&mut self, gate: Corners, front: &Front, vertices: &Vertices) -> Step;

    /// The corner that was not new, or the apex after [`Step::KNOWN`].
    fn known(&mut self, vertices: &Vertices) -> Named;
}

/// A cluster as the walk leaves it.
pub(crate) struct WalkedCluster<'a> {
    pub triangles: &'a [Corners],
    /// The numbers of its vertices.
    pub vertices: &'a [u32],
}

/// The walk's state and results, reused from group to group.
#[derive(Default)]
pub(super) struct Walk {
    pub vertices: GroupVertices,
    rings: [Ring<Corners>; 3],
    /// All clusters' triangles and vertices, and how many of each a cluster has.
    triangles: Vec<Corners>,
    numbers: Vec<u32>,
    counts: Vec<(usize, usize)>,
}

impl Walk {
    pub fn begin_group(&mut self) {
        self.vertices.begin_group();
        self.triangles.clear();
        self.numbers.clear();
        self.counts.clear();
    }

    pub fn clusters(&self) -> impl Iterator<Item = WalkedCluster<'_>> {
        let (mut triangles, mut numbers) = (&self.triangles[..], &self.numbers[..]);
        self.counts.iter().map_while(move |counts| {
            Some(WalkedCluster {
                triangles: triangles.split_off(..counts.0)?,
                vertices: numbers.split_off(..counts.1)?,
            })
        })
    }

    /// Walks a cluster of `size` triangles.
    #[inline(always)]
    pub fn add_cluster(&mut self, size: usize, steps: &mut impl Steps) -> Result<(), FormatError> {
        require((1..=MAX_CLUSTER_TRIANGLES).contains(&size), "a cluster's count of triangles is out of range")?;
        let [front, triangles, open] = &mut self.rings;
        let (front, triangles, open) = (Queue::new(front), Queue::new(triangles), Queue::new(open));
        let mut cluster = Walking { front, triangles, open, vertices: self.vertices.begin_cluster() };
        while cluster.triangles.len() != size as u8 {
            if cluster.front.len() == 0 { cluster.start(steps)? } else { cluster.advance(size as u8, steps)? }
        }

        let Walking { front, mut triangles, mut open, mut vertices } = cluster;
        (0..front.len()).for_each(|index| open.push_if(true, front.get(index)));
        vertices.leave_open(open.take());
        self.triangles.extend(triangles.take());
        let numbers = vertices.end_cluster()?;
        self.counts.push((size, numbers.len()));
        self.numbers.extend(numbers);
        Ok(())
    }
}

/// A cluster on its way.
struct Walking<'a> {
    front: Front<'a>,
    triangles: Queue<'a, Corners>,
    /// The edges with nothing across them, since the last start.
    open: Queue<'a, Corners>,
    vertices: Vertices<'a>,
}

impl Walking<'_> {
    /// Adds a triangle that no gate leads to.
    #[inline(always)]
    fn start(&mut self, steps: &mut impl Steps) -> Result<(), FormatError> {
        self.vertices.leave_open(self.open.take());
        let (mut places, mut last) = ([0; 3], None);
        for (corner, place) in places.iter_mut().enumerate() {
            *place = match steps.is_new(corner) {
                true => self.vertices.add_lone(last),
                false => self.vertices.find(steps.known(&self.vertices))?,
            };
            last = Some(*place);
        }
        self.add_with_edges(Corners::new(places[0], places[1], places[2]), 3);
        Ok(())
    }

    /// Takes steps up to the first that has no [`Effect`], while there are gates and the cluster has room.
    #[inline(always)]
    fn advance(&mut self, size: u8, steps: &mut impl Steps) -> Result<(), FormatError> {
        let (gate, step) = loop {
            let gate = self.front.get(0);
            self.front.drop_first_if(true);
            let step = steps.step(gate, &self.front, &self.vertices);
            let Some(effect) = EFFECTS.get(usize::from(step.0)) else { break (gate, step) };
            if self.front.len() == 0 {
                std::hint::cold_path();
                require(!effect.closes_next & !effect.closes_last, ABSENT)?;
            }
            let neighbour = select(effect.closes_next, self.front.get(0).to(), self.front.last().from());
            let triangle =
                gate.across(select(effect.adds_vertex, self.vertices.add_if(effect.adds_vertex, gate), neighbour));
            self.front.drop_first_if(effect.closes_next);
            self.front.drop_last_if(effect.closes_last);
            self.front.push_if(effect.queues[0], triangle);
            self.front.push_if(effect.queues[1], triangle.turned());
            self.open.push_if(effect.leaves_open, gate);
            self.triangles.push_if(effect.adds_triangle, triangle);
            if self.triangles.len() == size || self.front.len() == 0 {
                return Ok(());
            }
        };
        let named = if step == Step::KNOWN {
            steps.known(&self.vertices)
        } else {
            require(step.0 < Step::KNOWN.0, "a step is of no known kind")?;
            Named::Borrowed(select(
                step == Step::BORDER_RIGHT,
                self.vertices.after(gate.to()),
                self.vertices.before(gate.from()),
            ))
        };
        let apex = self.vertices.find(named)?;
        self.add_with_edges(gate.across(apex), 2);
        Ok(())
    }

    /// Adds a triangle, and queues those of its first `edges` that no earlier cluster lies across.
    #[inline(always)]
    fn add_with_edges(&mut self, mut triangle: Corners, edges: usize) {
        self.triangles.push_if(true, triangle);
        for _ in 0..edges {
            self.front.push_if(!self.vertices.meets_border(triangle), triangle);
            triangle = triangle.turned();
        }
    }
}
