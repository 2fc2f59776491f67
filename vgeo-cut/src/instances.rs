//! Instances, packed densely for the GPU behind stable handles.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, Vec3, Vec3A, Vec4};
use vgeo_gpu::{Gpu, Mirror};
use vgeo_residency::{GeometryId, Handle, Handles};

use crate::CutError;

/// Names an instance. Once that is removed the id names nothing, ever; nor does it in another scene.
pub type InstanceId = Handle<OfInstance>;

/// The kind of an [`InstanceId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfInstance {}

// The bits of `GpuInstance::flags`, as in `scene/instance.wesl`.
/// Set by the host's wish, or by a matrix that flattens the instance to a line or a point.
pub(crate) const HIDDEN: u32 = 1;
pub(crate) const MIRRORED: u32 = 2;
pub(crate) const SOME_DOUBLE_SIDED: u32 = 4;
pub(crate) const FIRST_DOUBLE_SIDED: u32 = 8;
const HIDDEN_BY_HOST: u32 = 1 << 8;
/// The bits that come from the geometry's materials.
const MATERIAL_FLAGS: u32 = !(HIDDEN | MIRRORED | HIDDEN_BY_HOST);

/// `VgeoInstance` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuInstance {
    pub axes: [Vec4; 3],
    pub translation_low: Vec3,
    pub stretch: f32,
    pub flags: u32,
    pub geometry: u32,
    pub user_id: u32,
    pub moved: u32,
}

/// A point as its nearest `f32`, and the error of that rounding.
pub(crate) fn split(point: DVec3) -> (Vec3, Vec3) {
    (point.as_vec3(), (point - point.as_vec3().as_dvec3()).as_vec3())
}

impl GpuInstance {
    fn with_matrix(mut self, world_from_object: DAffine3) -> Result<Self, CutError> {
        let matrix = world_from_object.matrix3;
        let (high, low) = split(world_from_object.translation);
        let axes = [0, 1, 2].map(|axis| matrix.col(axis).as_vec3().extend(high[axis]));
        (self.axes, self.translation_low) = (axes, low);
        self.flags = self.flags & !MIRRORED | if matrix.determinant() < 0.0 { MIRRORED } else { 0 };
        // Most matrices are a rotation and a uniform scale, whose stretch needs no eigenvalues.
        let [x, y, z] = axes.map(Vec3A::from_vec4);
        let (squares, skews) = (Vec3A::new(x.dot(x), y.dot(y), z.dot(z)), Vec3A::new(x.dot(y), y.dot(z), z.dot(x)));
        if ((squares - squares.x).abs() + skews.abs()).max_element() < 1e-6 * squares.x && self.flags & HIDDEN == 0 {
            self.stretch = squares.x.sqrt();
        } else {
            self.stretch = vgeo_format::largest_stretch(&world_from_object) as f32;
            self = self.with_hiding(self.flags & HIDDEN_BY_HOST != 0);
        }
        if self.stretch.is_finite() && axes.iter().all(|axis| axis.is_finite()) {
            Ok(self)
        } else {
            Err(CutError::InvalidMatrix)
        }
    }

    fn with_hiding(mut self, by_host: bool) -> Self {
        let [x, y, z] = self.axes.map(|axis| Vec3A::from_vec4(axis / self.stretch));
        let has_area = [x.cross(y), y.cross(z), z.cross(x)].iter().any(|normal| normal.length_squared() > 0.0);
        self.flags &= !(HIDDEN | HIDDEN_BY_HOST);
        if by_host {
            self.flags |= HIDDEN | HIDDEN_BY_HOST;
        } else if !has_area {
            self.flags |= HIDDEN;
        }
        self
    }

    pub fn world_from_object(&self) -> DAffine3 {
        let [x, y, z] = self.axes.map(|axis| axis.as_dvec4());
        DAffine3::from_cols(
            x.truncate(),
            y.truncate(),
            z.truncate(),
            DVec3::new(x.w, y.w, z.w) + self.translation_low.as_dvec3(),
        )
    }
}

pub(crate) struct Instances {
    pub records: Mirror<GpuInstance>,
    /// Beside each record, its handle and its geometry's.
    pub owners: Vec<(InstanceId, GeometryId)>,
    indices: Handles<OfInstance, u32>,
    pub mirrored: u32,
    /// The last frame's records of the instances that have moved since, each with its own index in `moved`.
    before_moving: Vec<GpuInstance>,
    pub uploaded: InstanceCounts,
}

/// What the GPU's buffer holds in this frame: the instances, and after them the earlier records of the moved ones.
#[derive(Clone, Copy, Default)]
pub(crate) struct InstanceCounts {
    pub instances: u32,
    pub moved: u32,
}

impl Instances {
    /// The cut has room for a cluster of each instance, and the visibility buffer numbers the cut's clusters in 25 bits.
    const MAX: u32 = 1 << 24;

    pub fn new(gpu: &Gpu) -> Self {
        Self {
            records: Mirror::new(gpu, "vgeo instances"),
            owners: Vec::new(),
            indices: Handles::default(),
            mirrored: 0,
            before_moving: Vec::new(),
            uploaded: Default::default(),
        }
    }

    pub fn count(&self) -> u32 {
        self.owners.len() as u32
    }

    fn find(&self, id: InstanceId) -> Result<(u32, GpuInstance), CutError> {
        let index = *self.indices.get(id).ok_or(CutError::Removed)?;
        Ok((index, self.records.items()[index as usize]))
    }

    pub fn get(&self, id: InstanceId) -> Option<GpuInstance> {
        Some(self.find(id).ok()?.1)
    }

    /// `record` has everything but its matrix.
    pub fn add(
        &mut self,
        gpu: &Gpu,
        geometry: GeometryId,
        record: GpuInstance,
        world_from_object: DAffine3,
    ) -> Result<InstanceId, CutError> {
        let (index, limit) = (self.count(), Mirror::<GpuInstance>::max_len(gpu).min(Self::MAX));
        if index == limit {
            return Err(CutError::TooMany { what: "instances", limit });
        }
        let record = record.with_matrix(world_from_object)?;
        self.mirrored += u32::from(record.flags & MIRRORED != 0);
        *self.records.edit(index) = record;
        let id = self.indices.insert(index);
        self.owners.push((id, geometry));
        Ok(id)
    }

    pub fn set_matrix(&mut self, id: InstanceId, world_from_object: DAffine3) -> Result<(), CutError> {
        let (index, old) = self.find(id)?;
        let mut new = old.with_matrix(world_from_object)?;
        if self.before_moving.get(old.moved as usize).is_none_or(|before| before.moved != index) {
            new.moved = self.before_moving.len() as u32;
            self.before_moving.push(GpuInstance { moved: index, ..old });
        }
        self.mirrored = self.mirrored + u32::from(new.flags & MIRRORED != 0) - u32::from(old.flags & MIRRORED != 0);
        *self.records.edit(index) = new;
        Ok(())
    }

    pub fn set_hidden(&mut self, id: InstanceId, hidden: bool) -> Result<(), CutError> {
        let (index, record) = self.find(id)?;
        *self.records.edit(index) = record.with_hiding(hidden);
        Ok(())
    }

    /// Gives the geometry that it placed.
    pub fn remove(&mut self, id: InstanceId) -> Result<GeometryId, CutError> {
        let (index, record) = self.find(id)?;
        let last = self.count() - 1;
        let last_record = self.records.items()[last as usize];
        for (record, from, to) in [(record, index, u32::MAX), (last_record, last, index)] {
            if let Some(before) =
                self.before_moving.get_mut(record.moved as usize).filter(|before| before.moved == from)
            {
                before.moved = to;
            }
        }
        self.indices[self.owners[last as usize].0] = index;
        self.indices.remove(id);
        self.mirrored -= u32::from(record.flags & MIRRORED != 0);
        self.records.swap_remove(index);
        Ok(self.owners.swap_remove(index as usize).1)
    }

    /// Brings every instance's flags in line with its geometry's materials.
    pub fn update_material_flags(&mut self, flags_of: impl Fn(GeometryId) -> u32) {
        for (index, &(_, geometry)) in (0..).zip(&self.owners) {
            let old = self.records.items()[index as usize].flags;
            let new = old & !MATERIAL_FLAGS | flags_of(geometry);
            if new != old {
                self.records.edit(index).flags = new;
            }
        }
    }

    pub fn flush(&mut self, gpu: &Gpu, encoder: &mut Option<wgpu::CommandEncoder>) {
        // An instance that finds no room here only lacks its own motion vectors.
        self.before_moving.truncate((Mirror::<GpuInstance>::max_len(gpu) - self.count()) as usize);
        self.records.flush(gpu, encoder, self.before_moving.len());
        if !self.before_moving.is_empty() {
            let offset = size_of_val(self.records.items()) as u64;
            gpu.queue.write_buffer(self.records.buffer(), offset, bytemuck::cast_slice(&self.before_moving));
        }
        self.uploaded = InstanceCounts { instances: self.count(), moved: self.before_moving.len() as u32 };
        self.before_moving.clear();
    }
}
