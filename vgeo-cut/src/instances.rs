//! Instances, packed densely for the GPU behind stable handles.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, Vec3, Vec3A, Vec4};
use vgeo_residency::{GeometryId, Handle, Handles};

use crate::{
    CutError,
    gpu::{Gpu, Mirror, Scatter},
};

/// Names an instance. Once that is removed the id names nothing, ever; nor does it in another scene.
pub type InstanceId = Handle<OfInstance>;

/// The kind of an [`InstanceId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfInstance {}

pub(crate) const GEOMETRY_MASK: u32 = 0xff_ffff;
const HIDDEN: u32 = 1 << 24;
const MIRRORED: u32 = 1 << 25;
pub(crate) const SOME_DOUBLE_SIDED: u32 = 1 << 26;
pub(crate) const ALL_DOUBLE_SIDED: u32 = 1 << 27;
/// The host's own wish; the GPU's flag is also set by a matrix that flattens the instance to a line or a point.
const HIDDEN_BY_HOST: u32 = 1 << 28;

/// `VgeoInstance` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuInstance {
    pub axes: [Vec4; 3],
    pub translation_low: Vec3,
    pub stretch: f32,
    pub geometry: u32,
    pub first_material: u32,
    pub user_id: u32,
    pub moved: u32,
}

/// A point as its nearest `f32`, and what that leaves over.
pub(crate) fn split(point: DVec3) -> (Vec3, Vec3) {
    (point.as_vec3(), (point - point.as_vec3().as_dvec3()).as_vec3())
}

impl GpuInstance {
    fn with_matrix(mut self, world_from_object: DAffine3) -> Result<Self, CutError> {
        let matrix = world_from_object.matrix3;
        let (high, low) = split(world_from_object.translation);
        let axes = [0, 1, 2].map(|axis| matrix.col(axis).as_vec3().extend(high[axis]));
        (self.axes, self.translation_low) = (axes, low);
        self.geometry = self.geometry & !MIRRORED | if matrix.determinant() < 0.0 { MIRRORED } else { 0 };
        // Most matrices only turn and scale evenly, which is quick to see.
        let [x, y, z] = axes.map(Vec3A::from_vec4);
        let (squares, skews) = (Vec3A::new(x.dot(x), y.dot(y), z.dot(z)), Vec3A::new(x.dot(y), y.dot(z), z.dot(x)));
        if ((squares - squares.x).abs() + skews.abs()).max_element() < 1e-6 * squares.x && self.geometry & HIDDEN == 0 {
            self.stretch = squares.x.sqrt();
        } else {
            self.stretch = vgeo_format::largest_stretch(&world_from_object) as f32;
            self = self.with_hiding(self.geometry & HIDDEN_BY_HOST != 0);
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
        self.geometry &= !(HIDDEN | HIDDEN_BY_HOST);
        self.geometry |= if by_host {
            HIDDEN | HIDDEN_BY_HOST
        } else if has_area {
            0
        } else {
            HIDDEN
        };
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
    /// What the instances moved since the last frame were in it, with their own index in `moved`.
    before_moving: Vec<GpuInstance>,
    /// The same for the frame being drawn. An entry of zeros, which has no stretch, is unused.
    pub moved_buffer: wgpu::Buffer,
    moved_count: usize,
}

impl Instances {
    /// The cut's list of clusters numbers instances in 28 bits, and the visibility buffer that list in 25.
    const MAX: u32 = 1 << 24;

    pub fn new(gpu: &Gpu, scatter: &Scatter) -> Self {
        Self {
            records: Mirror::new(gpu, "vgeo instances", scatter),
            owners: Vec::new(),
            indices: Handles::default(),
            mirrored: 0,
            before_moving: Vec::new(),
            moved_buffer: gpu.storage("vgeo moved instances", size_of::<GpuInstance>() as u64),
            moved_count: 0,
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

    /// `record` has all but its matrix.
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
        self.mirrored += u32::from(record.geometry & MIRRORED != 0);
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
        self.mirrored =
            self.mirrored + u32::from(new.geometry & MIRRORED != 0) - u32::from(old.geometry & MIRRORED != 0);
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
        self.mirrored -= u32::from(record.geometry & MIRRORED != 0);
        self.records.swap_remove(index);
        Ok(self.owners.swap_remove(index as usize).1)
    }

    pub fn flush(&mut self, gpu: &Gpu, encoder: &mut Option<wgpu::CommandEncoder>) {
        self.records.flush(gpu, encoder);
        // Instances keep pointing here after they stop, so the last frame's entries are wiped.
        let mut moved = std::mem::take(&mut self.before_moving);
        moved.truncate(Mirror::<GpuInstance>::max_len(gpu) as usize);
        let stale = std::mem::replace(&mut self.moved_count, moved.len());
        moved.resize(moved.len().max(stale), GpuInstance::zeroed());
        let bytes: &[u8] = bytemuck::cast_slice(&moved);
        if self.moved_buffer.size() < bytes.len() as u64 {
            let size = (moved.len().next_power_of_two() * size_of::<GpuInstance>()) as u64;
            self.moved_buffer = gpu.storage("vgeo moved instances", size.min(gpu.max_binding_bytes()));
        }
        if !bytes.is_empty() {
            gpu.queue.write_buffer(&self.moved_buffer, 0, bytes);
        }
        moved.clear();
        self.before_moving = moved;
    }
}
