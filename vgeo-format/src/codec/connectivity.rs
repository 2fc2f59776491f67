//! Stores the steps of a [`Walk`]. The decoder reads them from bits; the encoder finds them in the mesh and writes
//! them.

use super::{
    bits::{BitReader, width_of},
    corners::Corners,
    rice::{RiceReader, RiceWriter},
    vertices::{ClusterVertices, VertexRef},
    walk::{Front, Step, Steps, Walk},
};
use crate::{FormatError, MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, error::require};

/// Reads clusters whose triangle counts are `sizes`.
#[inline(never)]
pub(super) fn read(walk: &mut Walk, mut stored: RiceReader, sizes: &[u8]) -> Result<(), FormatError> {
    let mut reader = StepReader { steps: stored.unary, taken: 0, fields: &mut stored.fields };
    for &size in sizes {
        walk.add_cluster(size.into(), &mut reader)?;
    }
    let taken = reader.taken;
    stored.take_unary(taken)?;
    stored.finish()
}

/// The bits needed for a local index in the current cluster.
fn local_index_width(vertices: &ClusterVertices) -> u32 {
    width_of(vertices.numbers().len().saturating_sub(1) as u32)
}

struct StepReader<'a, 'b> {
    steps: &'a [u8],
    taken: usize,
    fields: &'b mut BitReader<'a>,
}

impl Steps for StepReader<'_, '_> {
    #[inline(always)]
    fn is_new(&mut self, _: usize) -> bool {
        self.fields.take(1) == 1
    }

    #[inline(always)]
    fn step(&mut self, _: Corners, _: &Front, _: &ClusterVertices) -> Step {
        self.taken += 1;
        self.steps.get(self.taken - 1).map_or(Step::INVALID, |&step| Step(step))
    }

    #[inline(always)]
    fn known(&mut self, vertices: &ClusterVertices) -> VertexRef {
        match self.fields.take(1) {
            1 => VertexRef::Local(self.fields.take(local_index_width(vertices)) as u8),
            _ => VertexRef::Borrowed(self.fields.take(width_of(vertices.earlier))),
        }
    }
}

/// Encodes the connectivity of the builder's clusters.
#[derive(Default)]
pub(super) struct WalkEncoder {
    /// Entry `i` is the builder's index of the vertex numbered `i + 1`.
    pub order: Vec<u32>,
    /// The number of each of the builder's vertices, or 0 before it appears.
    numbers: Vec<u32>,
    /// For each vertex, a linked list of its corners in the current cluster. A corner is 4 × triangle + (0, 1 or 2).
    first_corner: Vec<u16>,
    next_corner: Vec<u16>,
}

const NO_CORNER: u16 = u16::MAX;

impl WalkEncoder {
    pub fn write(
        &mut self,
        walk: &mut Walk,
        vertex_count: usize,
        clusters: &[&[[u32; 3]]],
        out: &mut RiceWriter,
    ) -> Result<(), FormatError> {
        self.order.clear();
        self.numbers.clear();
        self.numbers.resize(vertex_count, 0);
        self.first_corner.resize(vertex_count, NO_CORNER);
        self.next_corner.resize(4 * MAX_CLUSTER_TRIANGLES, NO_CORNER);
        clusters.iter().try_for_each(|&triangles| {
            require(triangles.len() <= MAX_CLUSTER_TRIANGLES, "a cluster has too many triangles")?;
            let mut vertices = 0;
            for (index, triangle) in triangles.iter().enumerate() {
                for (corner, &vertex) in (4 * index..).zip(triangle) {
                    self.next_corner[corner] =
                        std::mem::replace(&mut self.first_corner[vertex as usize], corner as u16);
                    vertices += usize::from(self.next_corner[corner] == NO_CORNER);
                }
            }
            let walked = require(vertices <= MAX_CLUSTER_VERTICES, "a cluster has too many vertices")
                .and_then(|()| walk.add_cluster(triangles.len(), &mut StepWriter::new(self, triangles, out)));
            for &vertex in triangles.as_flattened() {
                self.first_corner[vertex as usize] = NO_CORNER;
            }
            walked
        })
    }
}

/// Chooses each step of the walk over one cluster from the mesh, and writes it.
struct StepWriter<'a> {
    encoder: &'a mut WalkEncoder,
    triangles: &'a [[u32; 3]],
    out: &'a mut RiceWriter,
    /// A bit for each triangle that the walk has not reached.
    unreached: u128,
    /// The preferred first triangle of the cluster.
    seed: Option<usize>,
    /// The start triangle being written.
    start: [u32; 3],
    /// The builder's index of the vertex being written.
    corner: u32,
}

impl<'a> StepWriter<'a> {
    fn new(encoder: &'a mut WalkEncoder, triangles: &'a [[u32; 3]], out: &'a mut RiceWriter) -> Self {
        // Start next to an earlier cluster, so that the walk can follow its border with the cheap border steps.
        let is_known = |vertex: &&u32| encoder.numbers[**vertex as usize] != 0;
        let seed = triangles.iter().position(|triangle| triangle.iter().filter(is_known).count() >= 2);
        let unreached = u128::MAX.unbounded_shr((MAX_CLUSTER_TRIANGLES - triangles.len()) as u32);
        Self { encoder, triangles, out, unreached, seed, start: [0; 3], corner: 0 }
    }

    fn number(&self) -> u32 {
        self.encoder.numbers[self.corner as usize]
    }

    fn assign_number(&mut self) {
        self.encoder.order.push(self.corner);
        self.encoder.numbers[self.corner as usize] = self.encoder.order.len() as u32;
    }

    /// An unreached triangle that has the edge between two numbered vertices, and its third corner.
    fn triangle_with(&self, from: u32, to: u32) -> Option<(usize, u32)> {
        let [from, to] = [from, to].map(|number| self.encoder.order[number as usize - 1]);
        let mut corner = self.encoder.first_corner[from as usize];
        while corner != NO_CORNER {
            let (index, side) = (usize::from(corner / 4), usize::from(corner % 4));
            if self.triangles[index][(side + 1) % 3] == to && self.unreached >> index & 1 == 1 {
                return Some((index, self.triangles[index][(side + 2) % 3]));
            }
            corner = self.encoder.next_corner[usize::from(corner)];
        }
        None
    }

    fn choose(&mut self, gate: Corners, front: &Front, vertices: &ClusterVertices) -> Step {
        let (from, to) = (vertices.number(gate.from()), vertices.number(gate.to()));
        let Some((index, corner)) = self.triangle_with(to, from) else { return Step::NOTHING };
        self.corner = corner;
        let (next, last, has_neighbours) = (front.get(0), front.last(), front.len() > 0);
        let step = match self.number() {
            0 => {
                self.assign_number();
                Step::NEW
            }
            apex if has_neighbours && next.from() == gate.to() && apex == vertices.number(next.to()) => Step::RIGHT,
            apex if has_neighbours && last.to() == gate.from() && apex == vertices.number(last.from()) => Step::LEFT,
            apex if apex == vertices.after(gate.to()) => Step::BORDER_RIGHT,
            apex if apex == vertices.before(gate.from()) => Step::BORDER_LEFT,
            _ => Step::KNOWN,
        };
        self.unreached &= !(1 << index);
        step
    }
}

impl Steps for StepWriter<'_> {
    fn is_new(&mut self, corner: usize) -> bool {
        if corner == 0 {
            let index = self.seed.take().unwrap_or(self.unreached.trailing_zeros() as usize);
            self.unreached &= !(1 << index);
            self.start = self.triangles[index];
        }
        self.corner = self.start[corner];
        let is_new = self.number() == 0;
        self.out.fields.put(is_new.into(), 1);
        if is_new {
            self.assign_number();
        }
        is_new
    }

    fn step(&mut self, gate: Corners, front: &Front, vertices: &ClusterVertices) -> Step {
        let step = self.choose(gate, front, vertices);
        self.out.put_unary(step.0.into());
        step
    }

    fn known(&mut self, vertices: &ClusterVertices) -> VertexRef {
        let number = self.number();
        match vertices.numbers().iter().rposition(|&local| local == number) {
            Some(local) => {
                self.out.fields.put(1 | (local as u32) << 1, 1 + local_index_width(vertices));
                VertexRef::Local(local as u8)
            }
            None => {
                self.out.fields.put(number << 1, 1 + width_of(vertices.earlier));
                VertexRef::Borrowed(number)
            }
        }
    }
}
