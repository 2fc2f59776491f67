//! The alpha of a part's material slots: which triangles are really opaque or invisible, and how much the rest cover.
//!
//! Triangles are classed by UV island and not one by one. A mip averages solid and clear texels of an island alike, so
//! taking some of its triangles out of the mask would change what the others cover from afar.

use std::collections::BTreeMap;

use glam::{IVec2, Vec2};
use rustc_hash::FxHashMap;
use vgeo_format::{AlphaMode, Layout, Sampling, TextureRole, Vertex};

use super::{
    alpha_map::{AlphaMap, AlphaRange},
    table::TextureTable,
};
use crate::{
    Mesh,
    plan::{LoadedPart, SourceMaterial},
    union_find::UnionFind,
};

/// A blended surface is solid from this alpha on. It admits the 254 that some exporters write for 255.
const SOLID_BLEND_ALPHA: f32 = 0.995;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Solid,
    Clear,
    Mixed,
}

/// The alpha of one masked or blended material.
#[derive(Clone, Copy)]
struct SlotAlpha<'a> {
    factor: f32,
    /// `None` if it is blended.
    cutoff: Option<f32>,
    is_transmissive: bool,
    image: Option<(&'a AlphaMap, Sampling)>,
}

impl<'a> SlotAlpha<'a> {
    /// `None` if the material is opaque, or its image has not been read.
    fn of(material: &SourceMaterial, textures: &'a TextureTable) -> Option<Self> {
        let cutoff = match material.alpha_mode {
            AlphaMode::Opaque => return None,
            AlphaMode::Mask => Some(material.alpha_cutoff),
            AlphaMode::Blend => None,
        };
        let image = match material.textures.get(&TextureRole::BaseColor) {
            Some(binding) => Some((textures.alpha_map(material)?, binding.sampling)),
            None => None,
        };
        Some(Self { factor: material.base_color[3], cutoff, is_transmissive: material.transmission > 0.0, image })
    }

    /// Splits triangles into islands: sets that are connected through equal UVs, or through vertices if there is no image.
    fn islands(&self, mesh: &Mesh, triangles: &[u32]) -> Vec<Vec<u32>> {
        let key = |vertex: u32| match self.image {
            Some((_, sampling)) => uvs(mesh, &sampling)[vertex as usize].map(f32::to_bits),
            None => [vertex, 0],
        };
        let (mut sets, mut first_users) = (UnionFind::default(), FxHashMap::default());
        sets.reset(triangles.len());
        for (member, &triangle) in (0..).zip(triangles) {
            for vertex in mesh.triangles[triangle as usize] {
                sets.join(member, *first_users.entry(key(vertex)).or_insert(member));
            }
        }
        let mut members: Vec<(u32, u32)> =
            (0..).zip(triangles).map(|(at, &triangle)| (sets.root(at), triangle)).collect();
        members.sort_unstable();
        members.chunk_by(|a, b| a.0 == b.0).map(|island| island.iter().map(|member| member.1).collect()).collect()
    }

    fn class(&self, mesh: &Mesh, island: &[u32]) -> Class {
        let triangles = island.iter().map(|&triangle| mesh.triangles[triangle as usize].map(|vertex| vertex as usize));
        let vertex_alpha = |vertex: usize| AlphaRange::of(mesh.colors.get(vertex).map_or(255, |color| color[3]));
        let vertices = triangles.clone().flatten().map(vertex_alpha).fold(AlphaRange::EMPTY, AlphaRange::union);
        let image = self.image.map_or(AlphaRange::of(255), |(map, sampling)| {
            map.range(&sampling, triangles.map(|corners| corners.map(|vertex| uvs(mesh, &sampling)[vertex])))
        });
        let least = self.factor * (f32::from(vertices.least) / 255.0) * (f32::from(image.least) / 255.0);
        if least >= self.cutoff.unwrap_or(SOLID_BLEND_ALPHA) {
            Class::Solid
        } else if (image.most == 0 || vertices.most == 0) && !self.is_transmissive {
            // The factor and the cutoff have no say in this, because a host may change them to fade the surface in.
            Class::Clear
        } else {
            Class::Mixed
        }
    }

    fn opacity(&self, layout: &Layout, corners: [Vertex; 3]) -> f32 {
        let vertex_alpha = match layout.colors {
            true => corners.iter().map(|corner| f32::from(corner.color[3])).sum::<f32>() / (3.0 * 255.0),
            false => 1.0,
        };
        let image = self.image.map_or(1.0, |(map, sampling)| {
            let (steps, exponent) = match sampling.uv_set {
                0 => (corners.map(|corner| corner.uv), layout.uv_exponent),
                _ => (corners.map(|corner| corner.second_uv), layout.second_uv_exponent),
            };
            let step = Vec2::splat(2f32.powi(exponent.unwrap_or(0).into()));
            map.opacity(&sampling, steps.map(|uv| IVec2::from(uv).as_vec2() * step))
        });
        let alpha = self.factor * vertex_alpha;
        image * self.cutoff.map_or(alpha, |cutoff| f32::from(alpha >= cutoff))
    }
}

fn uvs<'a>(mesh: &'a Mesh, sampling: &Sampling) -> &'a [[f32; 2]] {
    if sampling.uv_set == 0 { &mesh.uvs } else { &mesh.second_uvs }
}

pub(in crate::convert) struct PartAlpha<'a> {
    /// `None` for a slot that counts as opaque.
    slots: Vec<Option<SlotAlpha<'a>>>,
}

impl<'a> PartAlpha<'a> {
    pub fn new(materials: &[SourceMaterial], textures: &'a TextureTable) -> Self {
        Self { slots: materials.iter().map(|material| SlotAlpha::of(material, textures)).collect() }
    }

    pub fn is_opaque(&self) -> bool {
        self.slots.iter().all(Option::is_none)
    }

    /// Removes the clear islands of `part`, and returns the slots whose materials should become opaque. Where a slot has
    /// both solid and mixed islands, the solid ones move to a new slot with a copy of the material.
    pub fn classify(&mut self, part: &mut LoadedPart) -> Vec<u16> {
        if self.is_opaque() {
            return Vec::new();
        }
        let LoadedPart { mesh, materials, slot_members, .. } = part;
        let mut by_slot: BTreeMap<u16, (SlotAlpha, Vec<u32>)> = BTreeMap::new();
        for triangle in 0..mesh.triangles.len() {
            let slot = mesh.slot_of(triangle);
            if let Some(&Some(alpha)) = self.slots.get(usize::from(slot)) {
                by_slot.entry(slot).or_insert_with(|| (alpha, Vec::new())).1.push(triangle as u32);
            }
        }
        // Slots past the materials use the default material, so new slots come after those too.
        let mut slot_count = mesh.slots.iter().max().map_or(0, |&last| usize::from(last) + 1).max(materials.len());
        let (mut solid_slots, mut kept) = (Vec::new(), vec![true; mesh.triangles.len()]);
        for (slot, (alpha, triangles)) in by_slot {
            let (mut solid, mut has_mixed) = (Vec::new(), false);
            for island in alpha.islands(mesh, &triangles) {
                match alpha.class(mesh, &island) {
                    Class::Solid => solid.extend(island),
                    Class::Clear => island.iter().for_each(|&triangle| kept[triangle as usize] = false),
                    Class::Mixed => has_mixed = true,
                }
            }
            if solid.is_empty() {
                continue;
            }
            if !has_mixed {
                self.slots[usize::from(slot)] = None;
                solid_slots.push(slot);
            } else if let Ok(new_slot) = u16::try_from(slot_count) {
                materials.resize_with(slot_count, SourceMaterial::default);
                materials.push(materials[usize::from(slot)].clone());
                if let Some(&member) = slot_members.get(usize::from(slot)) {
                    slot_members.push(member);
                }
                slot_count += 1;
                mesh.slots.resize(mesh.triangles.len(), 0);
                solid.iter().for_each(|&triangle| mesh.slots[triangle as usize] = new_slot);
                solid_slots.push(new_slot);
            }
        }
        // A part that is wholly clear stays, so that the scene keeps its geometry and instances.
        if kept.contains(&true) && kept.contains(&false) {
            part.keep_triangles(&kept);
        }
        solid_slots
    }

    /// The share of a built triangle that its mask or its blended alpha leaves.
    pub fn opacity(&self, layout: &Layout, corners: [Vertex; 3]) -> f32 {
        let slot = self.slots.get(usize::from(corners[0].slot)).and_then(Option::as_ref);
        slot.map_or(1.0, |slot| slot.opacity(layout, corners))
    }

    /// Everything that [`opacity`](Self::opacity) depends on, for the journal's key.
    pub fn fingerprint(&self) -> String {
        let slots = self.slots.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.as_ref()?)));
        let describe = |(index, slot): (usize, &SlotAlpha)| {
            format!("{:?}", (index, slot.factor, slot.cutoff, slot.image.map(|(map, sampling)| (map.hash, sampling))))
        };
        slots.map(describe).collect()
    }
}
