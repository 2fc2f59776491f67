//! The vertices that a walk meets. They are *numbered* from 1 as they appear in the group, and have a *place* in each
//! cluster that uses them. A cluster *borrows* those that earlier ones have, so each is stored once.

use std::hint::select_unpredictable as select;

use super::front::Corners;
use crate::{FormatError, MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, error::require};

pub(super) const ABSENT: &str = "a triangle names a vertex that is not there";

/// A vertex that is not new.
pub(super) enum Named {
    /// By its place in the cluster.
    Own(u8),
    /// By its number in the group.
    Borrowed(u32),
}

/// The earlier vertices from which a new one is predicted.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    pub ends: [u32; 2],
    pub opposite: u32,
    /// Where its residuals lie in a channel.
    pub residual: u32,
}

/// A vertex's neighbours along the edges that earlier clusters left open, or 0.
#[derive(Clone, Copy, Default)]
struct Border {
    before: u32,
    after: u32,
    /// Its place in the last cluster that borrowed it.
    place: u8,
}

/// Room for a vertex at each corner of a cluster.
const ROOM: usize = (3 * MAX_CLUSTER_TRIANGLES + 1).next_power_of_two();

pub(super) struct GroupVertices {
    /// From number 1 on.
    stencils: Vec<Stencil>,
    /// The vertices that no gate led to, each with the one that it is predicted from: their triangles' first corners, and
    /// the others.
    lone: [Vec<[u32; 2]>; 2],
    /// From number 0 on.
    borders: Vec<Border>,
    /// The current cluster's numbers by place, and the gates that led to its new vertices by number, wrapped.
    numbers: [u32; ROOM],
    gates: [Corners; ROOM],
    /// The edges that it has left open so far.
    open: Vec<Corners>,
}

impl Default for GroupVertices {
    fn default() -> Self {
        let (stencils, lone, borders, open) = Default::default();
        Self { stencils, lone, borders, open, numbers: [0; ROOM], gates: [Corners::default(); ROOM] }
    }
}

impl GroupVertices {
    pub fn begin_group(&mut self) {
        self.stencils.clear();
        self.lone.iter_mut().for_each(Vec::clear);
        self.borders.clear();
        self.borders.push(Border::default());
    }

    #[inline(always)]
    pub fn begin_cluster(&mut self) -> Vertices<'_> {
        self.open.clear();
        let earlier = self.stencils.len() as u32;
        Vertices { group: self, count: 0, earlier, newest: earlier }
    }

    /// Gives the stencils, and the lengths of the lists that their residuals lie in. Those of lone vertices are far
    /// larger than the rest and would spoil their Rice parameters, so they have two lists of their own.
    pub fn end_group(&mut self) -> (&[Stencil], [usize; 3]) {
        let Self { stencils, lone: [first, others], .. } = self;
        let gated = stencils.len() - first.len() - others.len();
        for (residual, &[vertex, previous]) in (gated as u32..).zip(first.iter().chain(&*others)) {
            // The mark of a lone vertex, until the others have been counted.
            let residual = !residual;
            stencils[vertex as usize - 1] = Stencil { ends: [previous; 2], opposite: previous, residual };
        }
        let mut next = 0;
        for stencil in stencils.iter_mut() {
            let is_gated = stencil.residual == 0;
            stencil.residual = if is_gated { next } else { !stencil.residual };
            next += u32::from(is_gated);
        }
        (stencils, [gated, first.len(), others.len()])
    }
}

/// The vertices of the cluster being walked.
pub(super) struct Vertices<'a> {
    group: &'a mut GroupVertices,
    /// Too many share their places with the first, and are refused at the cluster's end.
    count: usize,
    /// The highest number that can be borrowed, and the highest so far.
    pub earlier: u32,
    newest: u32,
}

impl<'a> Vertices<'a> {
    #[inline(always)]
    pub fn numbers(&self) -> &[u32] {
        &self.group.numbers[..self.count]
    }

    #[inline(always)]
    pub fn number(&self, place: u8) -> u32 {
        self.group.numbers[usize::from(place)]
    }

    #[inline(always)]
    pub fn is_borrowed(&self, place: u8) -> bool {
        self.number(place) <= self.earlier
    }

    #[inline(always)]
    fn border(&self, place: u8) -> &Border {
        &self.group.borders[select(self.is_borrowed(place), self.number(place), 0) as usize]
    }

    #[inline(always)]
    pub fn before(&self, place: u8) -> u32 {
        self.border(place).before
    }

    #[inline(always)]
    pub fn after(&self, place: u8) -> u32 {
        self.border(place).after
    }

    /// Whether an open edge of an earlier cluster runs back along this one.
    #[inline(always)]
    pub fn meets_border(&self, edge: Corners) -> bool {
        (self.after(edge.to()) == self.number(edge.from())) | (self.before(edge.from()) == self.number(edge.to()))
    }

    /// Gives the place of a new vertex across `gate`, and adds it if `is_new`.
    #[inline(always)]
    pub fn add_if(&mut self, is_new: bool, gate: Corners) -> u8 {
        let place = self.count as u8;
        self.group.gates[self.newest as usize % ROOM] = gate;
        self.newest += u32::from(is_new);
        self.group.numbers[self.count % ROOM] = self.newest;
        self.count += usize::from(is_new);
        place
    }

    /// Adds a corner of a triangle that no gate leads to, after the corner `last`.
    #[inline(always)]
    pub fn add_lone(&mut self, last: Option<u8>) -> u8 {
        let lone = [self.newest + 1, last.map_or(self.newest, |place| self.number(place))];
        self.group.lone[usize::from(last.is_some())].push(lone);
        self.add_if(true, Corners::default())
    }

    /// The place of a vertex, which is added if it is borrowed for the first time.
    #[inline(always)]
    pub fn find(&mut self, named: Named) -> Result<u8, FormatError> {
        match named {
            Named::Own(place) if usize::from(place) < self.count => Ok(place),
            Named::Borrowed(number) if (1..=self.earlier).contains(&number) => {
                let place = &mut self.group.borders[number as usize].place;
                let has_it = (usize::from(*place) < self.count) & (self.group.numbers[usize::from(*place)] == number);
                *place = select(has_it, *place, self.count as u8);
                self.group.numbers[self.count % ROOM] = number;
                self.count += usize::from(!has_it);
                Ok(*place)
            }
            _ => Err(FormatError::Malformed(ABSENT)),
        }
    }

    #[inline(always)]
    pub fn leave_open(&mut self, edges: &[Corners]) {
        self.group.open.extend(edges);
    }

    /// Adds the cluster's open edges to the borders, and gives its numbers.
    #[inline(always)]
    pub fn end_cluster(self) -> Result<&'a [u32], FormatError> {
        require(self.count <= MAX_CLUSTER_VERTICES, "a cluster has too many vertices")?;
        let GroupVertices { stencils, borders, numbers, gates, open, .. } = self.group;
        let number = |place: u8| numbers[usize::from(place)];
        stencils.extend((self.earlier..self.newest).map(|index| {
            let gate = gates[index as usize % ROOM];
            Stencil { ends: [number(gate.from()), number(gate.to())], opposite: number(gate.opposite()), residual: 0 }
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
