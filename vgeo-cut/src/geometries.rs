//! What the GPU knows of each geometry: where its blocks are listed, and its materials.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use range_alloc::RangeAllocator;
use rustc_hash::FxHashMap;
use vgeo_residency::GeometryId;

use crate::{
    CutError,
    gpu::{Gpu, Mirror, Scatter},
    instances::{ALL_DOUBLE_SIDED, GEOMETRY_MASK, GpuInstance, SOME_DOUBLE_SIDED},
};

/// What a material slot of a geometry stands for.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct SlotMaterial {
    /// The host's number for the material, which shaders get back.
    pub id: u32,
    /// Linear red, green, blue and alpha.
    pub base_color: [f32; 4],
    /// Whether back faces are drawn too.
    pub double_sided: bool,
}

impl Default for SlotMaterial {
    /// White and one-sided, with the id `u32::MAX`.
    fn default() -> Self {
        Self { id: u32::MAX, base_color: [1.0; 4], double_sided: false }
    }
}

/// `VgeoMaterial` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuMaterial {
    pub base_color: [f32; 4],
    pub id: u32,
    pub double_sided: u32,
    pub last_slot: u32,
    pub padding: u32,
}

pub(crate) struct GeometryRecord {
    index: u32,
    sidedness: u32,
    materials: Range<u32>,
    pub instances: u32,
}

impl GeometryRecord {
    /// An instance of it, but for the matrix.
    pub fn instance(&self, user_id: u32) -> GpuInstance {
        GpuInstance {
            geometry: self.index | self.sidedness,
            first_material: self.materials.start,
            user_id,
            ..GpuInstance::zeroed()
        }
    }
}

pub(crate) struct Geometries {
    pub records: FxHashMap<GeometryId, GeometryRecord>,
    /// By geometry index; 0 until it is open.
    pub first_slots: Mirror<u32>,
    pub materials: Mirror<GpuMaterial>,
    free_indices: RangeAllocator<u32>,
    free_materials: RangeAllocator<u32>,
}

impl Geometries {
    pub fn new(gpu: &Gpu, scatter: &Scatter) -> Self {
        Self {
            records: FxHashMap::default(),
            first_slots: Mirror::new(gpu, "vgeo first slots", scatter),
            materials: Mirror::new(gpu, "vgeo materials", scatter),
            free_indices: RangeAllocator::new(0..GEOMETRY_MASK),
            free_materials: RangeAllocator::new(0..Mirror::<GpuMaterial>::max_len(gpu)),
        }
    }

    /// Makes room for a geometry, and only then has it opened.
    pub fn add(&mut self, slots: &[SlotMaterial], open: impl FnOnce() -> GeometryId) -> Result<GeometryId, CutError> {
        let slots = &slots[..slots.len().min(1 << u16::BITS)];
        let allocate = |from: &mut RangeAllocator<u32>, count, what| {
            from.allocate_range(count).map_err(|_| CutError::TooMany { what, limit: from.initial_range().end })
        };
        // One more, for every slot past the last.
        let materials = allocate(&mut self.free_materials, slots.len() as u32 + 1, "material slots")?;
        let index = allocate(&mut self.free_indices, 1, "geometries")
            .inspect_err(|_| self.free_materials.free_range(materials.clone()))?
            .start;
        for (place, slot) in materials.clone().zip(slots.iter().chain([&SlotMaterial::default()])) {
            let (base_color, id, double_sided) = (slot.base_color, slot.id, slot.double_sided.into());
            *self.materials.edit(place) =
                GpuMaterial { base_color, id, double_sided, last_slot: slots.len() as u32, padding: 0 };
        }
        *self.first_slots.edit(index) = 0;
        let sidedness = match slots.iter().filter(|slot| slot.double_sided).count() {
            0 => 0,
            count if count < slots.len() => SOME_DOUBLE_SIDED,
            _ => SOME_DOUBLE_SIDED | ALL_DOUBLE_SIDED,
        };
        let id = open();
        self.records.insert(id, GeometryRecord { index, sidedness, materials, instances: 0 });
        Ok(id)
    }

    pub fn set_first_slot(&mut self, id: GeometryId, first_slot: u32) {
        *self.first_slots.edit(self.records[&id].index) = first_slot;
    }

    pub fn remove(&mut self, id: GeometryId) {
        if let Some(record) = self.records.remove(&id) {
            self.free_indices.free_range(record.index..record.index + 1);
            self.free_materials.free_range(record.materials);
        }
    }
}
