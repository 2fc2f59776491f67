//! Connectivity coding: a walk across the edges of a group's triangles, one cluster after another. It is based on the
//! cut-border machine.
//!
//! A walk begins with a *start triangle*. Each step then takes an edge, the *gate*, and identifies the triangle across
//! it by its third vertex, the *apex*. The apex is nearly always a new vertex or a neighbour on the [`Front`].
//! Triangles hold local indices into the cluster's [`ClusterVertices`], which is the form that the GPU needs.
//!
//! The decoder takes its [`Steps`] from bits and the encoder from the mesh, so both run the same walk. The original's
//! linked front over the whole group was rejected: it saves 2% of the bytes, but is slower, and needs another pass to
//! find the local indices.

use std::hint::select_unpredictable as select;

use super::{
    corners::Corners,
    queue::{Queue, Ring},
    vertices::{ClusterVertices, GroupVertices, MISSING_VERTEX, VertexRef},
};
use crate::{FormatError, MAX_CLUSTER_TRIANGLES, error::require};

/// The edges that have yet to be used as gates. The gate spirals around the triangles coded so far, so its neighbours
/// are nearly always the two ends of this queue, and no linked list is needed. Where they are not, as in a non-manifold
/// or inconsistently wound mesh, the step takes more bits but is still correct.
pub(super) type Front<'a> = Queue<'a, Corners>;

// The front fits its queue: a start triangle adds three edges to an empty front, and any other triangle at most one.
const _: () = assert!(MAX_CLUSTER_TRIANGLES + 2 < 256);

/// What lies across a gate, numbered from the most common. It is not an enum, so stored values need no conversion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step(pub u8);

impl Step {
    /// The apex is a new vertex.
    pub const NEW: Self = Self(0);
    /// The cluster has no triangle across the gate.
    pub const NOTHING: Self = Self(1);
    /// The apex is the next vertex on the front.
    pub const RIGHT: Self = Self(2);
    /// The apex is the previous vertex on the front.
    pub const LEFT: Self = Self(3);
    /// The apex is the next vertex on the border of earlier clusters.
    pub const BORDER_RIGHT: Self = Self(4);
    /// The apex is the previous vertex on that border.
    pub const BORDER_LEFT: Self = Self(5);
    /// The apex is some other earlier vertex, whose index follows.
    pub const KNOWN: Self = Self(6);
    pub const INVALID: Self = Self(7);
}

/// What one of the first four steps does. Their order is unpredictable, so a table is used in place of branches.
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

/// The source of the walk's decisions: stored bits when decoding, and the mesh when encoding.
pub(super) trait Steps {
    /// Whether corner 0, 1 or 2 of a start triangle is a new vertex.
    fn is_new(&mut self, corner: usize) -> bool;

    fn step(&mut self, gate: Corners, front: &Front, vertices: &ClusterVertices) -> Step;

    /// Which earlier vertex is meant, after `is_new` returned false or `step` returned [`Step::KNOWN`].
    fn known(&mut self, vertices: &ClusterVertices) -> VertexRef;
}

/// A cluster that the walk has completed.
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
        let mut cluster = ClusterWalk { front, triangles, open, vertices: self.vertices.begin_cluster() };
        while cluster.triangles.len() != size as u8 {
            if cluster.front.len() == 0 {
                cluster.start(steps)?;
            } else {
                cluster.advance(size as u8, steps)?;
            }
        }

        let ClusterWalk { front, mut triangles, mut open, mut vertices } = cluster;
        for index in 0..front.len() {
            open.push_if(true, front.get(index));
        }
        vertices.leave_open(open.take());
        self.triangles.extend(triangles.take());
        let numbers = vertices.end_cluster()?;
        self.counts.push((size, numbers.len()));
        self.numbers.extend(numbers);
        Ok(())
    }
}

/// The state of the walk within one cluster.
struct ClusterWalk<'a> {
    front: Front<'a>,
    triangles: Queue<'a, Corners>,
    /// The edges with nothing across them, since the last start.
    open: Queue<'a, Corners>,
    vertices: ClusterVertices<'a>,
}

impl ClusterWalk<'_> {
    /// Adds a start triangle. This is needed whenever the front is empty.
    #[inline(always)]
    fn start(&mut self, steps: &mut impl Steps) -> Result<(), FormatError> {
        self.vertices.leave_open(self.open.take());
        let (mut locals, mut last) = ([0; 3], None);
        for (corner, local) in locals.iter_mut().enumerate() {
            *local = if steps.is_new(corner) {
                self.vertices.add_start_corner(last)
            } else {
                self.vertices.find(steps.known(&self.vertices))?
            };
            last = Some(*local);
        }
        self.add_with_edges(Corners::new(locals[0], locals[1], locals[2]), 3);
        Ok(())
    }

    /// Takes steps until the front is empty, the cluster is complete, or one of the rare steps without an [`Effect`] is
    /// done.
    #[inline(always)]
    fn advance(&mut self, size: u8, steps: &mut impl Steps) -> Result<(), FormatError> {
        let (gate, step) = loop {
            let gate = self.front.get(0);
            self.front.drop_first_if(true);
            let step = steps.step(gate, &self.front, &self.vertices);
            let Some(effect) = EFFECTS.get(usize::from(step.0)) else { break (gate, step) };
            if self.front.len() == 0 {
                std::hint::cold_path();
                require(!effect.closes_next & !effect.closes_last, MISSING_VERTEX)?;
            }
            let neighbour = select(effect.closes_next, self.front.get(0).to(), self.front.last().from());
            let triangle =
                gate.across(select(effect.adds_vertex, self.vertices.add_if(effect.adds_vertex, gate), neighbour));
            self.front.drop_first_if(effect.closes_next);
            self.front.drop_last_if(effect.closes_last);
            self.front.push_if(effect.queues[0], triangle);
            self.front.push_if(effect.queues[1], triangle.rotated());
            self.open.push_if(effect.leaves_open, gate);
            self.triangles.push_if(effect.adds_triangle, triangle);
            if self.triangles.len() == size || self.front.len() == 0 {
                return Ok(());
            }
        };
        let vertex = if step == Step::KNOWN {
            steps.known(&self.vertices)
        } else {
            require(step.0 < Step::KNOWN.0, "a step is of no known kind")?;
            VertexRef::Borrowed(select(
                step == Step::BORDER_RIGHT,
                self.vertices.after(gate.to()),
                self.vertices.before(gate.from()),
            ))
        };
        let apex = self.vertices.find(vertex)?;
        self.add_with_edges(gate.across(apex), 2);
        Ok(())
    }

    /// Adds a triangle, and queues its first `edges` edges, except those that it shares with an earlier cluster.
    #[inline(always)]
    fn add_with_edges(&mut self, mut triangle: Corners, edges: usize) {
        self.triangles.push_if(true, triangle);
        for _ in 0..edges {
            self.front.push_if(!self.vertices.meets_border(triangle), triangle);
            triangle = triangle.rotated();
        }
    }
}
