//! What the GPU knows of each geometry: where its blocks are listed, and which material each slot has.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::{
    CutError, MaterialId,
    instances::{FIRST_DOUBLE_SIDED, GpuInstance, SOME_DOUBLE_SIDED},
    materials::Materials,
    table::Table,
};

/// A container's vertices number their slots in 16 bits.
pub(crate) const MAX_SLOTS: usize = 1 << u16::BITS;

pub(crate) struct Geometry {
    /// Of its record, whose words `scene/table.wesl` names.
    place: Range<u32>,
    pub materials: Vec<MaterialId>,
    /// Whether its materials were made for it, and are removed with it.
    pub owns_materials: bool,
    /// What its materials add to its instances' flags.
    pub instance_flags: u32,
    pub instances: u32,
}

impl Geometry {
    pub fn new(table: &mut Table, all: &mut Materials, materials: &[MaterialId]) -> Result<Self, CutError> {
        let mut record = vec![0, materials.len() as u32];
        for &id in materials {
            record.push(all.entries.get(id).ok_or(CutError::Removed)?.place.start);
        }
        record.push(all.default_address);
        let place = table.insert(&record)?;
        for &id in materials {
            all.entries[id].users += 1;
        }
        let mut geometry =
            Self { place, materials: materials.to_vec(), owns_materials: false, instance_flags: 0, instances: 0 };
        geometry.update_instance_flags(all);
        Ok(geometry)
    }

    pub fn update_instance_flags(&mut self, all: &Materials) {
        self.instance_flags = 0;
        for (slot, &id) in self.materials.iter().enumerate() {
            if all.entries[id].material.double_sided {
                self.instance_flags |= SOME_DOUBLE_SIDED | if slot == 0 { FIRST_DOUBLE_SIDED } else { 0 };
            }
        }
    }

    pub fn set_first_block(&self, table: &mut Table, first_block: u32) {
        table.write(self.place.start, &[first_block]);
    }

    /// An instance of it, without a matrix.
    pub fn instance(&self, user_id: u32) -> GpuInstance {
        GpuInstance { flags: self.instance_flags, geometry: self.place.start, user_id, ..GpuInstance::zeroed() }
    }

    pub fn remove(self, table: &mut Table, all: &mut Materials) -> Result<(), CutError> {
        table.remove(self.place);
        for id in self.materials {
            all.entries[id].users -= 1;
            // The host may have given an owned material to another geometry, and then it stays.
            if self.owns_materials && all.entries[id].users == 0 {
                all.remove(table, id)?;
            }
        }
        Ok(())
    }
}
