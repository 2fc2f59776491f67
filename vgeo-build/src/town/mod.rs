//! A generated town with the counts of a very large production scene, for demos and benchmarks.
//!
//! At scale 1 it has 2,966 meshes of 1.36 billion triangles in all, the largest 32 million, placed as 17,424 instances
//! of 10.75 billion triangles. Planning it takes milliseconds; each mesh is generated when it is asked for.

mod buildings;
mod finish;
mod floor;
mod layout;
mod materials;
mod nature;
mod ornament;
mod sculpture;

use std::fmt;

use glam::DAffine3;
use vgeo_format::{Camera, Material, MaterialOf};

use crate::Mesh;
pub use finish::TownImage;
use layout::Entry;
use sculpture::Sculpture;

const MESHES: usize = 2966;
const INSTANCES: usize = 17_424;
const MIRRORED: usize = 2722;
const SHEARED: usize = 391;
const MOST_USES: usize = 381;
const TRIANGLES: i64 = 1_360_000_000;
const INSTANCED_TRIANGLES: i64 = 10_750_000_000;
const LARGEST: i64 = 32_000_000;

/// The plan of a town.
#[derive(Debug)]
pub struct Town {
    /// Its meshes, each with its instances.
    pub meshes: Vec<TownMesh>,
    /// The authored view.
    pub camera: Camera,
    /// The direction toward the sun.
    pub sun: [f64; 3],
}

/// One mesh of a [`Town`], not yet generated.
pub struct TownMesh {
    /// Its unique name.
    pub name: String,
    /// What it is made of, whose colour multiplies the mesh's vertex colours. [`TownMesh::materials`] adds the images.
    pub material: Material,
    /// Exactly how many triangles [`TownMesh::generate`] gives.
    pub triangles: u64,
    /// World from object, for each instance.
    pub instances: Vec<DAffine3>,
    sculpture: Sculpture,
    seed: u64,
}

impl TownMesh {
    /// Generates the mesh on the current rayon pool, the same each time.
    pub fn generate(&self) -> Mesh {
        self.sculpture.mesh(self.triangles, self.seed)
    }

    /// The material of each of the mesh's slots.
    pub fn materials(&self) -> Vec<MaterialOf<TownImage>> {
        self.sculpture.slot_finishes().into_iter().map(|finish| finish.applied_to(self.material.clone())).collect()
    }
}

impl fmt::Debug for TownMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TownMesh").field("name", &self.name).field("triangles", &self.triangles).finish_non_exhaustive()
    }
}

/// A scale that is not above 0 and at most 1.
#[derive(Debug, thiserror::Error)]
#[error("the town's scale must be above 0 and at most 1, not {0}")]
pub struct BadScale(f64);

impl Town {
    /// The seed of the town that demos and benchmarks use.
    pub const SEED: u64 = 1;

    /// Plans a town. `scale` multiplies every mesh's triangle count, down to the fewest that keep its shape; the
    /// numbers of meshes and instances do not depend on it.
    pub fn new(scale: f64, seed: u64) -> Result<Self, BadScale> {
        if !(scale > 0.0 && scale <= 1.0) {
            return Err(BadScale(scale));
        }
        let entries = layout::lay_out(seed);
        let counts = full_triangle_counts(&entries);
        let mesh = |(index, (entry, full)): (u64, (Entry, i64))| TownMesh {
            name: entry.name,
            material: entry.material.material(),
            triangles: (even(full as f64 * scale) as u64).max(entry.sculpture.min_triangles()),
            instances: entry.placements.iter().map(|placement| placement.as_daffine3()).collect(),
            sculpture: entry.sculpture,
            seed: seed << 12 ^ index,
        };
        Ok(Self {
            meshes: (0..).zip(entries.into_iter().zip(counts)).map(mesh).collect(),
            camera: Camera { eye: [-5.5, 6.4, 18.5], at: [2.2, 5.0, -6.0], fov: 52.0 },
            sun: [-0.55, 0.62, 0.56],
        })
    }

    /// The same town in vertex colours alone: each mesh has one matt material, and no UVs.
    pub fn without_textures(mut self) -> Self {
        for mesh in &mut self.meshes {
            mesh.sculpture.remove_finishes();
            (mesh.material.metallic, mesh.material.roughness) = (0.0, 1.0);
        }
        self
    }
}

#[cfg(feature = "import")]
impl Town {
    /// The town as a plan, which [`convert`](crate::convert::convert) builds into a folder a mesh at a time.
    ///
    /// ```no_run
    /// # use vgeo_build::{convert::convert, town::Town};
    /// convert(Town::new(0.01, Town::SEED)?.into_plan(), "town".as_ref(), &Default::default(), |_| ())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn into_plan(self) -> crate::plan::ConversionPlan {
        use crate::plan::{ConversionPlan, Image, Model, Placement};
        let mut images = std::collections::HashMap::new();
        let mut image = |_, image: TownImage| {
            let planned = || Image::generated(image.name(), glam::UVec2::splat(image.side()), move || image.generate());
            Some(images.entry(image).or_insert_with(planned).clone())
        };
        let model = |mesh: TownMesh| {
            let place = |&world_from_object: &DAffine3| Placement { node: mesh.name.clone(), world_from_object };
            let placements = mesh.instances.iter().map(place).collect();
            let materials = mesh.materials().into_iter().map(|material| material.map_textures(&mut image)).collect();
            Model::textured(mesh.name.clone(), mesh.triangles, materials, placements, move || mesh.generate())
        };
        let models = self.meshes.into_iter().map(model).collect();
        ConversionPlan { models, camera: Some(self.camera), sun: Some(self.sun), ..ConversionPlan::default() }
    }
}

fn even(count: f64) -> i64 {
    (count / 2.0).round() as i64 * 2
}

/// Distributes the triangles by weight. Meshes with one instance get one rate and the others another, so that both
/// totals can be met: triangles, and instanced triangles.
fn full_triangle_counts(entries: &[Entry]) -> Vec<i64> {
    let uses = |index: usize| entries[index].placements.len() as i64;
    let mut counts: Vec<i64> = entries.iter().map(|entry| entry.sculpture.min_triangles() as i64).collect();
    counts[0] = LARGEST;
    let (once, repeated): (Vec<usize>, Vec<usize>) =
        (0..entries.len()).filter(|&index| entries[index].weight > 0.0).partition(|&index| uses(index) == 1);

    // Only repeated meshes add to the difference between the totals, so they come first.
    let mut distribute = |members: &[usize], total: i64, times: &dyn Fn(usize) -> i64| {
        let missing = |counts: &[i64]| total - (0..counts.len()).map(|at| counts[at] * times(at)).sum::<i64>();
        let weight: f64 = members.iter().map(|&index| entries[index].weight * times(index) as f64).sum();
        let rate = missing(&counts) as f64 / weight;
        for &index in members {
            counts[index] += even(entries[index].weight * rate).min(LARGEST * 7 / 8);
        }
        // Spread what rounding and the cap left over among the meshes that add to this total exactly once.
        let recipients: Vec<usize> = members.iter().copied().filter(|&index| times(index) == 1).collect();
        let recipients: Vec<usize> = recipients.into_iter().filter(|&index| counts[index] < LARGEST / 4).collect();
        let mut left = missing(&counts);
        for (done, &index) in recipients.iter().enumerate() {
            let share = even(left as f64 / (recipients.len() - done) as f64);
            counts[index] += share;
            left -= share;
        }
    };
    distribute(&repeated, INSTANCED_TRIANGLES - TRIANGLES, &|index| uses(index) - 1);
    distribute(&once, TRIANGLES, &|_| 1);
    counts
}
