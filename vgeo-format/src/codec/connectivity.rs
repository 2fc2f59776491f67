//! A group's triangles, as a walk across edges, cluster after cluster. The idea is the cut-border machine's.
//!
//! Each step names the triangle across an open edge (the *gate*) by its third corner, which is nearly always new or a
//! neighbour on the [`Front`]. Vertices are numbered from 1 as they appear and are shared by all clusters of the
//! group, so those on inner borders are stored once.

use super::{
    bits::{BitReader, BitWriter, width_of},
    front::Front,
};
use crate::{FormatError, error::require};

// A step is this many zeros and, except for the last, a one.
const NEW: u32 = 0;
const LEFT: u32 = 1;
const RIGHT: u32 = 2;
const NOTHING: u32 = 3;
const KNOWN: u32 = 4;

/// The earlier vertices from which a new one is predicted.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    /// The ends of the gate; both the same for a vertex that was reached by no gate.
    pub ends: [u32; 2],
    pub opposite: u32,
}

impl Stencil {
    fn lone(previous: u32) -> Self {
        Self { ends: [previous; 2], opposite: previous }
    }

    pub fn has_gate(&self) -> bool {
        self.ends[0] != self.ends[1]
    }
}

/// The walk's state and results, reused from group to group.
#[derive(Default)]
pub(super) struct Walk {
    front: Front,
    stencils: Vec<Stencil>,
    newest: u32,
    /// All clusters' triangles, by vertex number.
    pub triangles: Vec<[u32; 3]>,
}

impl Walk {
    fn reset(&mut self, vertex_count: usize, triangles: usize) {
        self.front.reset(vertex_count + 1, triangles);
        // A damaged group may name three vertices too many before that is noticed.
        self.stencils.resize(vertex_count + 3, Stencil::lone(0));
        self.newest = 0;
        self.triangles.clear();
    }

    /// The stencils of the vertices from number 1 on.
    pub fn stencils(&self) -> &[Stencil] {
        &self.stencils[..self.newest as usize]
    }

    fn add_vertex(&mut self, stencil: Stencil) -> u32 {
        self.stencils[self.newest as usize] = stencil;
        self.newest += 1;
        self.newest
    }

    fn start(&mut self, triangle: [u32; 3]) {
        self.front.start(triangle);
        self.triangles.push(triangle);
    }

    /// Reads clusters of the given sizes that use exactly `vertex_count` vertices.
    pub fn decode(&mut self, stored: &[u8], sizes: &[u8], vertex_count: u32) -> Result<(), FormatError> {
        const MISCOUNT: &str = "a group miscounts its vertices";
        self.reset(vertex_count as usize, sizes.iter().copied().map(usize::from).sum());
        let mut bits = BitReader::new(stored);
        let known = |bits: &mut BitReader, newest: u32| {
            let vertex = bits.take(width_of(newest));
            require((1..=newest).contains(&vertex), "a triangle names a vertex that is not there").map(|()| vertex)
        };
        for &size in sizes {
            self.front.begin_cluster();
            let end = self.triangles.len() + usize::from(size);
            while self.triangles.len() < end {
                let Some((index, gate)) = self.front.next_gate() else {
                    let mut triangle = [self.newest; 3];
                    for corner in 0..3 {
                        triangle[corner] = match bits.take(1) {
                            1 => self.add_vertex(Stencil::lone(triangle[corner.max(1) - 1])),
                            _ => known(&mut bits, self.newest)?,
                        };
                    }
                    require(self.newest <= vertex_count, MISCOUNT)?;
                    self.start(triangle);
                    continue;
                };
                let step = (bits.peek() | 1 << KNOWN).trailing_zeros();
                bits.skip((step + 1).min(KNOWN));
                let triangle = if step == NEW {
                    let apex = self.add_vertex(Stencil { ends: [gate.from, gate.to], opposite: gate.opposite });
                    require(apex <= vertex_count, MISCOUNT)?;
                    self.front.grow(index, &gate, apex);
                    [gate.to, gate.from, apex]
                } else if step <= RIGHT {
                    self.front.fill(index, &gate, step == LEFT)
                } else if step == KNOWN {
                    let apex = known(&mut bits, self.newest)?;
                    self.front.bridge(index, &gate, apex);
                    [gate.to, gate.from, apex]
                } else {
                    continue;
                };
                self.triangles.push(triangle);
            }
        }
        require(self.newest == vertex_count, MISCOUNT)?;
        bits.finish()
    }
}

/// Walks the builder's clusters.
#[derive(Default)]
pub(super) struct WalkEncoder {
    pub walk: Walk,
    /// The builder's index of vertex `i + 1`.
    pub order: Vec<u32>,
    /// The number of each of the builder's vertices, or 0 before it appears.
    numbers: Vec<u32>,
    /// The current cluster's corners, listed per vertex. A corner is 4 × triangle + side.
    first_corner: Vec<u16>,
    next_corner: Vec<u16>,
    coded: Vec<bool>,
}

const NO_CORNER: u16 = u16::MAX;

impl WalkEncoder {
    pub fn encode(&mut self, vertex_count: usize, clusters: &[&[[u32; 3]]], out: &mut BitWriter) {
        self.walk.reset(vertex_count, clusters.iter().map(|cluster| cluster.len()).sum());
        self.order.clear();
        self.numbers.clear();
        self.numbers.resize(vertex_count, 0);
        self.first_corner.resize(vertex_count, NO_CORNER);
        for cluster in clusters {
            self.next_corner.resize(4 * cluster.len(), NO_CORNER);
            for (index, triangle) in cluster.iter().enumerate() {
                for (corner, &vertex) in (4 * index..).zip(triangle) {
                    self.next_corner[corner] =
                        std::mem::replace(&mut self.first_corner[vertex as usize], corner as u16);
                }
            }
            self.encode_cluster(cluster, out);
            for &vertex in cluster.as_flattened() {
                self.first_corner[vertex as usize] = NO_CORNER;
            }
        }
    }

    fn encode_cluster(&mut self, cluster: &[[u32; 3]], out: &mut BitWriter) {
        self.coded.clear();
        self.coded.resize(cluster.len(), false);
        self.walk.front.begin_cluster();
        // Starting against earlier clusters lets the walk zip along their border.
        let is_known = |vertex: &&u32| self.numbers[**vertex as usize] != 0;
        let mut seed = cluster.iter().position(|triangle| triangle.iter().filter(is_known).count() >= 2);
        let end = self.walk.triangles.len() + cluster.len();
        while self.walk.triangles.len() < end {
            let Some((index, gate)) = self.walk.front.next_gate() else {
                let next = seed.take().or_else(|| self.coded.iter().position(|coded| !coded));
                let next = next.expect("the cluster has an uncoded triangle");
                self.coded[next] = true;
                self.start(cluster[next], out);
                continue;
            };
            let Some(vertex) = self.take_triangle_with(cluster, gate.to, gate.from) else {
                out.put(1 << NOTHING, NOTHING + 1);
                continue;
            };
            let mut apex = self.numbers[vertex as usize];
            let step = if apex == 0 {
                apex = self.number(vertex, Stencil { ends: [gate.from, gate.to], opposite: gate.opposite });
                self.walk.front.grow(index, &gate, apex);
                NEW
            } else if apex == self.walk.front.left_of(&gate) {
                self.walk.front.fill(index, &gate, true);
                LEFT
            } else if apex == self.walk.front.right_of(&gate) {
                self.walk.front.fill(index, &gate, false);
                RIGHT
            } else {
                self.walk.front.bridge(index, &gate, apex);
                KNOWN
            };
            if step == KNOWN {
                out.put(0, KNOWN);
                out.put(apex, width_of(self.walk.newest));
            } else {
                out.put(1 << step, step + 1);
            }
            self.walk.triangles.push([gate.to, gate.from, apex]);
        }
    }

    fn start(&mut self, vertices: [u32; 3], out: &mut BitWriter) {
        let mut previous = self.walk.newest;
        let triangle = vertices.map(|vertex| {
            let number = self.numbers[vertex as usize];
            out.put(u32::from(number == 0), 1);
            previous = if number == 0 {
                self.number(vertex, Stencil::lone(previous))
            } else {
                out.put(number, width_of(self.walk.newest));
                number
            };
            previous
        });
        self.walk.start(triangle);
    }

    fn number(&mut self, vertex: u32, stencil: Stencil) -> u32 {
        self.order.push(vertex);
        self.numbers[vertex as usize] = self.walk.add_vertex(stencil);
        self.walk.newest
    }

    /// Marks as coded a triangle that has the edge between two numbered vertices, and gives its third corner.
    fn take_triangle_with(&mut self, cluster: &[[u32; 3]], from: u32, to: u32) -> Option<u32> {
        let [from, to] = [from, to].map(|number| self.order[number as usize - 1]);
        let mut corner = self.first_corner[from as usize];
        while corner != NO_CORNER {
            let (index, side) = (usize::from(corner / 4), usize::from(corner % 4));
            if cluster[index][(side + 1) % 3] == to && !self.coded[index] {
                self.coded[index] = true;
                return Some(cluster[index][(side + 2) % 3]);
            }
            corner = self.next_corner[usize::from(corner)];
        }
        None
    }
}
