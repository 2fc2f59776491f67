//! Finds which texels of each texture the scene's triangles use. Where that cannot be known, all count as used.

use std::{convert::Infallible, ops::Range};

use glam::UVec2;
use vgeo_format::Sampling;

use super::table::{PlannedTexture, TextureTable};
use crate::{
    Mesh,
    convert::schedule::Event,
    plan::{AlphaUse, LoadedPart, Part},
    texture::Coverage,
};

impl TextureTable {
    /// The memory for holding `part`, which takes `load_bytes`, and finding its coverage. An image never makes that more
    /// than the budget, so that it cannot cost the part.
    pub fn coverage_memory(&self, part: &Part, load_bytes: u64) -> u64 {
        let bitmap_bytes = self.owned_by_part(part).map(|texture| texture.texels() / 8).max().unwrap_or(0);
        load_bytes
            .saturating_add(bitmap_bytes)
            .min(self.budget.memory.saturating_sub(self.budget.shared))
            .max(load_bytes)
    }

    /// Adds what the triangles of a loaded part use.
    pub fn add_coverage(&self, part: &Part, loaded: &LoadedPart) {
        if self.owned_by_part(part).next().is_none() {
            return;
        }
        if !loaded.failures.is_empty() {
            self.cover_all(part);
        }
        for (material, triangles) in loaded.materials.iter().zip(triangles_by_slot(loaded)) {
            // A material's textures often have one size and sampling, and so one coverage.
            let mut found: Vec<(UVec2, Sampling, Coverage)> = Vec::new();
            for (&role, binding) in material.textures.iter().filter(|_| !triangles.is_empty()) {
                let Some(texture) = self.owned(&binding.texture, role, AlphaUse::of(material, role)) else { continue };
                let (size, sampling) = (texture.source.size, binding.sampling);
                let is_full = *texture.coverage() == Some(Coverage::full(size));
                if is_full || self.budget.check_fits(texture.memory()).is_err() {
                    add(texture, &Coverage::full(size));
                } else if let Some((.., coverage)) = found.iter().find(|other| (other.0, other.1) == (size, sampling)) {
                    add(texture, coverage);
                } else {
                    let coverage = coverage_of(&loaded.mesh, &triangles, size, &sampling);
                    add(texture, &coverage);
                    found.push((size, sampling, coverage));
                }
            }
        }
        self.covered_parts().insert(address(part));
    }

    /// For a part whose triangles could not be read.
    fn cover_all(&self, part: &Part) {
        self.owned_by_part(part).for_each(|texture| add(texture, &Coverage::full(texture.source.size)));
    }

    /// Loads the parts that use this shard's textures and have not been added: those of other shards, and those that
    /// failed before they were loaded. `load_memory` tells what loading one takes.
    pub fn complete_coverage<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part>,
        load_memory: impl Fn(&Part) -> u64,
        mut on_tick: impl FnMut(),
    ) {
        let covered = std::mem::take(&mut *self.covered_parts());
        let is_pending = |part: &&Part| !covered.contains(&address(part)) && self.owned_by_part(part).next().is_some();
        let parts: Vec<&Part> = parts.filter(is_pending).collect();
        let Ok(()) = self.budget.run(
            parts.iter().map(|part| self.coverage_memory(part, load_memory(part))).zip(0..),
            |job, _| {
                self.add_coverage(parts[job], &parts[job].load()?);
                Ok(())
            },
            |event| {
                if let Event::Finished(job, Err(_)) = event {
                    self.cover_all(parts[job]);
                }
                on_tick();
                Ok::<_, Infallible>(())
            },
        );
    }
}

/// Identifies a part while its plan lives.
fn address(part: &Part) -> usize {
    std::ptr::from_ref(part).addr()
}

fn add(texture: &PlannedTexture, more: &Coverage) {
    match &mut *texture.coverage() {
        Some(coverage) => coverage.add(more),
        none => *none = Some(more.clone()),
    }
}

/// For each material, the runs of triangles that have it.
fn triangles_by_slot(loaded: &LoadedPart) -> Vec<Vec<Range<usize>>> {
    let mut runs = vec![Vec::new(); loaded.materials.len()];
    let slots = &loaded.mesh.slots;
    let lengths = slots.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    let mut start = 0;
    for (slot, length) in lengths.chain(slots.is_empty().then_some((0, loaded.mesh.triangles.len()))) {
        if let Some(runs) = runs.get_mut(usize::from(slot)) {
            runs.push(start..start + length);
        }
        start += length;
    }
    runs
}

fn coverage_of(mesh: &Mesh, runs: &[Range<usize>], size: UVec2, sampling: &Sampling) -> Coverage {
    let uvs = if sampling.uv_set == 0 { &mesh.uvs } else { &mesh.second_uvs };
    if uvs.is_empty() {
        return Coverage::full(size);
    }
    let triangles = runs.iter().flat_map(|run| &mesh.triangles[run.clone()]);
    Coverage::of_triangles(size, sampling, triangles.map(|triangle| triangle.map(|vertex| uvs[vertex as usize])))
}
