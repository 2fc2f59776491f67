//! The open edges of the triangles coded so far, linked into loops. Encoder and decoder keep the same front.
//!
//! The links only make guesses cheap. Whatever the mesh (non-manifold, inconsistently wound), a wrong guess costs
//! bits and never correctness.

use std::hint::select_unpredictable as select;

/// A directed edge of a coded triangle.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub from: u32,
    pub to: u32,
    /// The third corner of its triangle.
    pub opposite: u32,
    previous: u32,
    /// [`CLOSED`] once the triangle on its other side is coded.
    next: u32,
}

/// Edge 0 is a stand-in that is never open.
const CLOSED: u32 = 0;

#[derive(Default)]
pub(super) struct Front {
    /// Past `count` it is scratch, with room to look one edge too far.
    edges: Vec<Edge>,
    count: u32,
    /// For each vertex, the edge most lately known to leave it.
    leaving: Vec<u32>,
    /// The first edge not yet offered as a gate.
    unoffered: u32,
}

impl Front {
    pub fn reset(&mut self, vertex_bound: usize, triangles: usize) {
        self.edges.resize(self.edges.len().max(3 * triangles + 4), Edge::default());
        (self.edges[0], self.count) = (Edge::default(), 1);
        self.leaving.clear();
        self.leaving.resize(vertex_bound, CLOSED);
    }

    /// Edges of earlier clusters stay open, to be met again, but are no longer offered.
    pub fn begin_cluster(&mut self) {
        self.unoffered = self.count;
    }

    /// The oldest open edge of this cluster that was not offered before.
    #[inline(always)]
    pub fn next_gate(&mut self) -> Option<(u32, Edge)> {
        let mut index = self.unoffered;
        while index < self.count {
            // Every other edge is closed by now, at random: stepping over one without a branch spares most misprediction.
            index += u32::from(self.edges[index as usize].next == CLOSED);
            let edge = self.edges[index as usize];
            if edge.next != CLOSED && index < self.count {
                self.unoffered = index + 1;
                return Some((index, edge));
            }
            index += 1;
        }
        self.unoffered = self.count;
        None
    }

    /// The vertex before the gate in its loop.
    #[inline]
    pub fn left_of(&self, gate: &Edge) -> u32 {
        self.edges[gate.previous as usize].from
    }

    /// The vertex after the gate in its loop.
    #[inline]
    pub fn right_of(&self, gate: &Edge) -> u32 {
        self.edges[gate.next as usize].to
    }

    /// Adds a triangle that no gate leads to.
    pub fn start(&mut self, [a, b, c]: [u32; 3]) {
        let leaving = [a, b, c].map(|vertex| self.leaving[vertex as usize]);
        let first = self.count;
        self.push(a, b, c, first + 2, first + 1);
        self.push(b, c, a, first, first + 2);
        self.push(c, a, b, first + 1, first);
        for (edge, other) in (first..).zip(leaving) {
            self.touch(edge, other);
        }
        for edge in first..first + 3 {
            self.zip_around(edge);
        }
    }

    /// Adds the triangle across `gate` whose third corner is a vertex not seen before.
    #[inline(always)]
    pub fn grow(&mut self, index: u32, gate: &Edge, apex: u32) {
        let (edges, first) = (&mut self.edges[..], self.count);
        edges[index as usize].next = CLOSED;
        edges[gate.previous as usize].next = first;
        edges[gate.next as usize].previous = first + 1;
        edges[first as usize + 1] =
            Edge { from: apex, to: gate.to, opposite: gate.from, previous: first, next: gate.next };
        edges[first as usize] =
            Edge { from: gate.from, to: apex, opposite: gate.to, previous: gate.previous, next: first + 1 };
        let leaving = &mut self.leaving[..];
        leaving[gate.from as usize] = first;
        leaving[apex as usize] = first + 1;
        self.count += 2;
    }

    /// Adds the triangle that fills the corner between `gate` and the edge before it, or else the edge after it.
    #[inline(always)]
    pub fn fill(&mut self, index: u32, gate: &Edge, left: bool) -> [u32; 3] {
        let (edges, new) = (&mut self.edges[..], self.count);
        let (first, second) = (select(left, gate.previous, index), select(left, index, gate.next));
        let Edge { from, to: opposite, previous, .. } = edges[first as usize];
        let Edge { to, next, .. } = edges[second as usize];
        edges[first as usize].next = CLOSED;
        edges[second as usize].next = CLOSED;
        // A loop of two edges is filled whole, and leaves no new one.
        if next == first {
            self.leaving[from as usize] = CLOSED;
        } else {
            edges[previous as usize].next = new;
            edges[next as usize].previous = new;
            let meets = (edges[previous as usize].from == to) | (edges[next as usize].to == from);
            edges[new as usize] = Edge { from, to, opposite, previous, next };
            self.leaving[from as usize] = new;
            self.count += 1;
            if meets {
                self.zip_around(new);
            }
        }
        [gate.to, gate.from, select(left, from, to)]
    }

    /// Adds the triangle across `gate` whose third corner is some other known vertex.
    pub fn bridge(&mut self, index: u32, gate: &Edge, apex: u32) {
        let leaving = self.leaving[apex as usize];
        let first = self.count;
        self.grow(index, gate, apex);
        self.touch(first + 1, leaving);
        self.zip_around(first);
        self.zip_around(first + 1);
    }

    #[inline]
    fn push(&mut self, from: u32, to: u32, opposite: u32, previous: u32, next: u32) {
        self.leaving[from as usize] = self.count;
        self.edges[self.count as usize] = Edge { from, to, opposite, previous, next };
        self.count += 1;
    }

    fn link(&mut self, first: u32, second: u32) {
        self.edges[first as usize].next = second;
        self.edges[second as usize].previous = first;
    }

    /// Two edges leave one vertex: if `other` is open, they trade predecessors, which splits or joins their loops.
    fn touch(&mut self, edge: u32, other: u32) {
        if self.edges[other as usize].next != CLOSED {
            let (before_edge, before_other) = (self.edges[edge as usize].previous, self.edges[other as usize].previous);
            self.link(before_edge, other);
            self.link(before_other, edge);
        }
    }

    /// Closes `index` with the neighbour in its loop, if there is one, that runs straight back along it.
    #[inline(never)]
    fn zip_around(&mut self, index: u32) {
        let edge = self.edges[index as usize];
        if edge.next == CLOSED {
        } else if self.left_of(&edge) == edge.to {
            self.close(edge.previous, index);
        } else if self.right_of(&edge) == edge.from {
            self.close(index, edge.next);
        }
    }

    fn close(&mut self, first: u32, second: u32) {
        let (before, after) = (self.edges[first as usize].previous, self.edges[second as usize].next);
        self.link(before, after);
        self.leaving[self.edges[after as usize].from as usize] = after;
        self.edges[first as usize].next = CLOSED;
        self.edges[second as usize].next = CLOSED;
    }
}
