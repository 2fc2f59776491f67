//! The connected components of a patch.

use super::patch::Patch;
use crate::mesh::prepared::SMALL_COMPONENT_TRIANGLES;
use crate::union_find::UnionFind;

/// A set of triangles that are connected through shared points.
#[derive(Clone, Copy)]
pub(super) struct Component {
    /// Its first point.
    pub point: u32,
    pub triangles: usize,
    /// Whether it continues in another group.
    pub locked: bool,
}

impl Component {
    pub fn is_small(&self) -> bool {
        self.triangles <= SMALL_COMPONENT_TRIANGLES
    }

    /// Whether simplification must conserve its area. That excludes only this group's portion of a large surface.
    pub fn conserves_area(&self) -> bool {
        self.triangles > 0 && (self.is_small() || !self.locked)
    }
}

#[derive(Clone)]
pub(super) struct Components {
    pub all: Vec<Component>,
    /// For each point, its component.
    labels: Vec<u32>,
}

impl Components {
    /// Finds the components. Returns `None` if there is only one.
    pub fn new(patch: &Patch) -> Option<Self> {
        let mut sets = UnionFind::default();
        sets.reset(patch.points.len());
        patch.triangles.iter().for_each(|&triangle| sets.join_triangle(patch.points_of(triangle)));
        let mut components = Self { all: Vec::new(), labels: Vec::with_capacity(patch.points.len()) };
        for (&point, &locked) in patch.points.iter().zip(&patch.locked) {
            // A root is its set's least member, so it is labelled before the others.
            let label = components.labels.get(sets.root(point) as usize).copied().unwrap_or_else(|| {
                components.all.push(Component { point, triangles: 0, locked });
                components.all.len() as u32 - 1
            });
            components.all[label as usize].locked |= locked;
            components.labels.push(label);
        }
        (components.all.len() > 1).then(|| {
            patch
                .triangles
                .iter()
                .for_each(|triangle| components.all[components.labels[triangle[0] as usize] as usize].triangles += 1);
            components
        })
    }

    /// Whether nearly all of the patch is many small components, as in foliage or gravel.
    pub fn is_aggregate(&self) -> bool {
        let small = self.all.iter().filter(|component| component.is_small()).map(|component| component.triangles);
        self.all.len() >= 8
            && 10 * small.sum::<usize>() >= 9 * self.all.iter().map(|each| each.triangles).sum::<usize>()
    }

    pub fn label(&self, point: u32) -> usize {
        self.labels[point as usize] as usize
    }

    pub fn of(&self, point: u32) -> Component {
        self.all[self.label(point)]
    }

    /// Sorts triangles, which index the patch's vertices, by component.
    pub fn sort(&self, patch: &Patch, unsorted: &[[u32; 3]]) -> Buckets {
        let label = |triangle: &[u32; 3]| self.label(patch.points[triangle[0] as usize]);
        let mut starts = vec![0; self.all.len() + 1];
        unsorted.iter().for_each(|triangle| starts[label(triangle)] += 1);
        (1..starts.len()).for_each(|component| starts[component] += starts[component - 1]);
        let mut indices = vec![0; unsorted.len()];
        for (index, triangle) in unsorted.iter().enumerate().rev() {
            starts[label(triangle)] -= 1;
            indices[starts[label(triangle)]] = index as u32;
        }
        let triangles = indices.iter().map(|&index| patch.points_of(unsorted[index as usize])).collect();
        Buckets { triangles, indices, starts }
    }
}

/// Triangles by component.
pub(super) struct Buckets {
    triangles: Vec<[u32; 3]>,
    indices: Vec<u32>,
    starts: Vec<usize>,
}

impl Buckets {
    /// A component's triangles, as points.
    pub fn triangles(&self, component: usize) -> &[[u32; 3]] {
        &self.triangles[self.starts[component]..self.starts[component + 1]]
    }

    /// The indices that a component's triangles had before sorting.
    pub fn indices(&self, component: usize) -> &[u32] {
        &self.indices[self.starts[component]..self.starts[component + 1]]
    }
}
