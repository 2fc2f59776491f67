//! Tracks the vertices that a walk visits.
//!
//! A vertex has a *number* in its group, counted from 1 in order of first use, and a *local index* in each cluster that
//! uses it. A cluster *borrows* the vertices that earlier clusters introduced, so each is stored only once.

use std::hint::select_unpredictable as select;

use super::corners::Corners;
use crate::{FormatError, MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, error::require};

pub(super) const MISSING_VERTEX: &str = "a triangle names a vertex that is not there";

/// A reference to a vertex that was visited before.
pub(super) enum VertexRef {
    /// By its local index in the cluster.
    Local(u8),
    /// By its number in the group.
    Borrowed(u32),
}

/// The earlier vertices from which a new one is predicted.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    /// The two ends of the gate edge.
    pub ends: [u32; 2],
    /// The third vertex of the triangle behind the gate.
    pub opposite: u32,
    /// The index of the new vertex's residual within each channel.
    pub residual_index: u32,
}

/// A vertex's neighbours along the edges that earlier clusters left open, or 0.
#[derive(Clone, Copy, Default)]
struct Border {
    before: u32,
    after: u32,
    /// Its local index in the last cluster that borrowed it.
    local: u8,
}

/// Enough for a distinct vertex at every corner of a cluster, which a malformed group can have.
const CAPACITY: usize = (3 * MAX_CLUSTER_TRIANGLES + 1).next_power_of_two();

pub(super) struct GroupVertices {
    /// Indexed by vertex number − 1.
    stencils: Vec<Stencil>,
    /// The new first corners of start triangles, each with the vertex that it is predicted from.
    first_start_corners: Vec<[u32; 2]>,
    /// The same for their second and third corners.
    other_start_corners: Vec<[u32; 2]>,
    /// Indexed by vertex number.
    borders: Vec<Border>,
    /// The current cluster's vertex numbers, by local index.
    numbers: [u32; CAPACITY],
    /// The gates of its new vertices, indexed by (number − 1) % `CAPACITY`.
    gates: [Corners; CAPACITY],
    /// The edges that it has left open so far.
    open: Vec<Corners>,
}

impl Default for GroupVertices {
    fn default() -> Self {
        let (stencils, first_start_corners, other_start_corners, borders, open) = Default::default();
        Self {
            stencils,
            first_start_corners,
            other_start_corners,
            borders,
            open,
            numbers: [0; CAPACITY],
            gates: [Corners::default(); CAPACITY],
        }
    }
}

impl GroupVertices {
    pub fn begin_group(&mut self) {
        self.stencils.clear();
        self.first_start_corners.clear();
        self.other_start_corners.clear();
        self.borders.clear();
        self.borders.push(Border::default());
    }

    #[inline(always)]
    pub fn begin_cluster(&mut self) -> ClusterVertices<'_> {
        self.open.clear();
        let earlier = self.stencils.len() as u32;
        ClusterVertices { group: self, count: 0, earlier, newest: earlier }
    }

    /// Returns the stencils, and the lengths of the three lists of residuals. The corners of start triangles have far
    /// larger residuals, which would inflate the Rice parameters of the rest, so they get two lists of their own.
    pub fn end_group(&mut self) -> (&[Stencil], [usize; 3]) {
        let Self { stencils, first_start_corners: first, other_start_corners: others, .. } = self;
        let gated = stencils.len() - first.len() - others.len();
        for (index, &[vertex, previous]) in (gated as u32..).zip(first.iter().chain(&*others)) {
            // Stored inverted, so that the next loop can tell it from the 0 of a vertex that has no index yet.
            let residual_index = !index;
            stencils[vertex as usize - 1] = Stencil { ends: [previous; 2], opposite: previous, residual_index };
        }
        let mut next = 0;
        for stencil in stencils.iter_mut() {
            let is_gated = stencil.residual_index == 0;
            stencil.residual_index = if is_gated { next } else { !stencil.residual_index };
            next += u32::from(is_gated);
        }
        (stencils, [gated, first.len(), others.len()])
    }
}

/// The vertices of the cluster being walked.
pub(super) struct ClusterVertices<'a> {
    group: &'a mut GroupVertices,
    /// How many it has. Past 256 their local indices wrap around, and `end_cluster` rejects the cluster.
    count: usize,
    /// The highest number in earlier clusters, and so the highest that can be borrowed.
    pub earlier: u32,
    /// The highest number so far.
    newest: u32,
}

impl<'a> ClusterVertices<'a> {
    #[inline(always)]
    pub fn numbers(&self) -> &[u32] {
        &self.group.numbers[..self.count]
    }

    #[inline(always)]
    pub fn number(&self, local: u8) -> u32 {
        self.group.numbers[usize::from(local)]
    }

    #[inline(always)]
    pub fn is_borrowed(&self, local: u8) -> bool {
        self.number(local) <= self.earlier
    }

    #[inline(always)]
    fn border(&self, local: u8) -> &Border {
        &self.group.borders[select(self.is_borrowed(local), self.number(local), 0) as usize]
    }

    #[inline(always)]
    pub fn before(&self, local: u8) -> u32 {
        self.border(local).before
    }

    #[inline(always)]
    pub fn after(&self, local: u8) -> u32 {
        self.border(local).after
    }

    /// Whether an earlier cluster left the reverse of `edge` open, which means that it has the triangle across it.
    #[inline(always)]
    pub fn meets_border(&self, edge: Corners) -> bool {
        (self.after(edge.to()) == self.number(edge.from())) | (self.before(edge.from()) == self.number(edge.to()))
    }

    /// Returns the local index that a new vertex across `gate` would get, and adds that vertex if `is_new`.
    #[inline(always)]
    pub fn add_if(&mut self, is_new: bool, gate: Corners) -> u8 {
        let local = self.count as u8;
        self.group.gates[self.newest as usize % CAPACITY] = gate;
        self.newest += u32::from(is_new);
        self.group.numbers[self.count % CAPACITY] = self.newest;
        self.count += usize::from(is_new);
        local
    }

    /// Adds a new corner of a start triangle. `last` is the local index of the corner before it, if there is one.
    #[inline(always)]
    pub fn add_start_corner(&mut self, last: Option<u8>) -> u8 {
        let number = self.newest + 1;
        if let Some(last) = last {
            self.group.other_start_corners.push([number, self.number(last)]);
        } else {
            self.group.first_start_corners.push([number, self.newest]);
        }
        self.add_if(true, Corners::default())
    }

    /// Returns a vertex's local index. A vertex that is borrowed for the first time is added to the cluster.
    #[inline(always)]
    pub fn find(&mut self, vertex: VertexRef) -> Result<u8, FormatError> {
        match vertex {
            VertexRef::Local(local) if usize::from(local) < self.count => Ok(local),
            VertexRef::Borrowed(number) if (1..=self.earlier).contains(&number) => {
                let local = &mut self.group.borders[number as usize].local;
                let has_it = (usize::from(*local) < self.count) & (self.group.numbers[usize::from(*local)] == number);
                *local = select(has_it, *local, self.count as u8);
                self.group.numbers[self.count % CAPACITY] = number;
                self.count += usize::from(!has_it);
                Ok(*local)
            }
            _ => Err(FormatError::Malformed(MISSING_VERTEX)),
        }
    }

    #[inline(always)]
    pub fn leave_open(&mut self, edges: &[Corners]) {
        self.group.open.extend(edges);
    }

    /// Adds the cluster's open edges to the borders, and returns its vertex numbers.
    #[inline(always)]
    pub fn end_cluster(self) -> Result<&'a [u32], FormatError> {
        require(self.count <= MAX_CLUSTER_VERTICES, "a cluster has too many vertices")?;
        let GroupVertices { stencils, borders, numbers, gates, open, .. } = self.group;
        let number = |local: u8| numbers[usize::from(local)];
        stencils.extend((self.earlier..self.newest).map(|index| {
            let gate = gates[index as usize % CAPACITY];
            Stencil {
                ends: [number(gate.from()), number(gate.to())],
                opposite: number(gate.opposite()),
                residual_index: 0,
            }
        }));
        borders.resize(stencils.len() + 1, Border::default());
        let borders = &mut borders[..];
        for edge in open {
            let (from, to) = (number(edge.from()), number(edge.to()));
            (borders[from as usize].after, borders[to as usize].before) = (to, from);
        }
        Ok(&numbers[..self.count])
    }
}
