//! Measures a primitive without reading its data, and loads its posed mesh from accessors or from Draco.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use glam::{Affine2, DAffine3, Vec2};

use super::{
    Gltf, accessor,
    flat::add_flat_normals,
    json::{self, Draco, Primitive, Uint, to_index},
    material::GltfMaterial,
    skin::{self, Influences, Joints},
};
use crate::{
    Mesh,
    import::{
        color,
        error::{ImportError, Result, malformed, require},
        polygon::strip_triangles,
        tangents,
    },
    plan::{LoadedPart, MeshSize, Repair, Repairs},
};

const TRIANGLES: u64 = 4;
const STRIP: u64 = 5;
const FAN: u64 = 6;

impl Primitive {
    fn mode(&self) -> u64 {
        self.mode.map_or(TRIANGLES, |mode| mode.0)
    }

    /// Whether it has positions, and is made of triangles rather than points or lines.
    pub fn is_surface(&self) -> bool {
        self.mode() >= TRIANGLES && self.attributes.contains_key("POSITION")
    }
}

/// The shape that a node gives its mesh before any animation.
pub(super) struct Pose {
    /// The weight of each morph target, up to the last that is not zero.
    pub morph_weights: Vec<f32>,
    skin: Option<SkinPose>,
}

pub(super) struct SkinPose {
    pub joints: Joints,
    /// This places the primitives that have no joints.
    pub world_from_node: DAffine3,
}

impl Pose {
    pub fn new(morph_weights: &[f32], skin: Option<SkinPose>) -> Self {
        let length = morph_weights.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1);
        Self { morph_weights: morph_weights[..length].into(), skin }
    }
}

/// Where a primitive's attributes are read from.
struct Attributes<'a> {
    gltf: &'a Gltf,
    primitive: &'a Primitive,
    morph_weights: &'a [f32],
    draco: Option<(&'a Draco, &'a draco_core::Mesh)>,
    /// The vertices to read, if not all.
    chosen: Option<Vec<u32>>,
    count: u64,
    repairs: Repairs,
}

impl Attributes<'_> {
    /// An attribute of `N` components, morphed; empty if the primitive lacks it.
    fn read<const N: usize>(&mut self, name: &str) -> Result<Vec<[f32; N]>> {
        self.read_morphed::<N, N>(name)
    }

    /// Morph targets displace the first `MORPHED` components.
    fn read_morphed<const N: usize, const MORPHED: usize>(&mut self, name: &str) -> Result<Vec<[f32; N]>> {
        let Some(&index) = self.primitive.attributes.get(name) else { return Ok(Vec::new()) };
        let mut values = self.read_base::<N>(name, index).map_err(|error| error.at(name))?;
        for (number, (target, &weight)) in self.primitive.targets.0.iter().zip(self.morph_weights).enumerate() {
            let Some(&index) = target.get(name).filter(|_| weight != 0.0) else { continue };
            let displacements = self
                .read_accessor::<MORPHED>(index)
                .map_err(|error| error.at(format_args!("{name} of morph target {number}")))?;
            for (value, displacement) in values.iter_mut().zip(displacements) {
                value.iter_mut().zip(displacement).for_each(|(component, by)| *component += weight * by);
            }
        }
        Ok(values)
    }

    fn read_base<const N: usize>(&mut self, name: &str, index: Uint) -> Result<Vec<[f32; N]>> {
        let Some((mesh, id)) = self.draco.and_then(|(json, mesh)| Some((mesh, json.attributes.get(name)?.0))) else {
            return self.read_accessor(index);
        };
        let attribute = u32::try_from(id).ok().and_then(|id| mesh.attribute_by_unique_id(id));
        let attribute = attribute.ok_or_else(|| malformed!("the Draco data has no attribute {id}"))?;
        let mut values = attribute.read_f32s(mesh.num_points(), N);
        if attribute.data_type() != draco_core::DataType::Float32 {
            accessor::normalize(&mut values, self.gltf.accessor_json(index)?.divisor());
        }
        Ok(values.as_chunks().0.to_vec())
    }

    fn read_accessor<const N: usize>(&mut self, index: Uint) -> Result<Vec<[f32; N]>> {
        let accessor = self.gltf.accessor(index, N as u64)?;
        // Draco reorders vertices, so only an equal count suggests that an accessor is in its order.
        let is_longer = accessor.count > self.count && self.draco.is_none();
        let count = self.count;
        require!(accessor.count == count || is_longer, "it has {} elements, and POSITION {count}", accessor.count);
        if is_longer {
            self.repairs.add(Repair::ExtraValues, 1);
            self.chosen.get_or_insert_with(|| (0..count as u32).collect());
        }
        accessor.floats(self.chosen.as_deref())
    }

    fn apply_skin(&mut self, loaded: &mut LoadedPart, pose: &SkinPose) -> Result<()> {
        let mut sets = Vec::new();
        loop {
            let joints = self.read(&format!("JOINTS_{}", sets.len()))?;
            let weights = self.read(&format!("WEIGHTS_{}", sets.len()))?;
            if joints.is_empty() || weights.is_empty() {
                break;
            }
            sets.push(Influences { joints, weights });
        }
        let joints = if sets.is_empty() { std::slice::from_ref(&pose.world_from_node) } else { &pose.joints };
        skin::apply(loaded, joints, &sets);
        Ok(())
    }

    fn colors(&mut self) -> Result<Vec<[u8; 4]>> {
        let Some(&index) = self.primitive.attributes.get("COLOR_0") else { return Ok(Vec::new()) };
        let accessor = self.gltf.accessor_json(index)?;
        // Integer colours can only be meant as normalised, though some writers do not say so.
        let one = accessor.full_scale().filter(|_| !accessor.normalized).unwrap_or(1.0);
        let encode = |color: [f32; 4]| color::from_linear(color.map(|channel| channel / one));
        Ok(if accessor.kind == "VEC3" {
            self.read("COLOR_0")?.into_iter().map(|[r, g, b]| encode([r, g, b, one])).collect()
        } else {
            self.read("COLOR_0")?.into_iter().map(encode).collect()
        })
    }
}

impl Gltf {
    /// An accessor as the JSON has it, unchecked.
    pub(super) fn accessor_json(&self, index: Uint) -> Result<&json::Accessor> {
        index.of(&self.accessors, "accessor")
    }

    /// `None` if it has none, or names one that is null or missing.
    pub(super) fn material_of(&self, primitive: &Primitive) -> Option<&GltfMaterial> {
        self.materials.get(to_index(primitive.material?)?)?.as_ref()
    }

    /// The error of the first missing or truncated buffer that a primitive needs.
    pub(super) fn buffer_error(&self, primitive: &Primitive) -> Option<ImportError> {
        if let Some(draco) = &primitive.extensions.draco {
            return self.buffers.buffer_error(draco.buffer_view);
        }
        let is_read = |name: &str| ["POSITION", "NORMAL", "TEXCOORD_0", "COLOR_0"].contains(&name);
        let attributes = primitive.attributes.iter().filter(|(name, _)| is_read(name)).map(|(_, index)| index);
        let mut views = attributes.chain(&primitive.indices).filter_map(|&at| self.accessor_json(at).ok()?.buffer_view);
        views.find_map(|view| self.buffers.buffer_error(view))
    }

    /// A primitive's vertex count and index count.
    fn counts(&self, primitive: &Primitive) -> Result<(u64, u64)> {
        let count = |index, width| {
            // With Draco, the accessors' views are only a fallback for other readers, and their file may be missing.
            if primitive.extensions.draco.is_some() {
                return self.accessor_json(index)?.limited_count();
            }
            let accessor = self.accessor(index, width)?;
            require!(accessor.is_stored(), "its accessor has no data");
            Ok(accessor.count)
        };
        let vertices = count(primitive.attributes["POSITION"], 3).map_err(|error| error.at("POSITION"))?;
        let corners = primitive.indices.map_or(Ok(vertices), |index| count(index, 1));
        Ok((vertices, corners.map_err(|error| error.at("indices"))?))
    }

    /// The size of a primitive that [is a surface](Primitive::is_surface).
    pub(super) fn size(&self, primitive: &Primitive) -> Result<MeshSize> {
        let (vertices, corners) = self.counts(primitive)?;
        let triangles = match primitive.mode() {
            TRIANGLES => {
                require!(corners == 0 || corners >= 3, "{corners} corners do not make whole triangles");
                corners / 3
            }
            STRIP | FAN => corners.saturating_sub(2),
            other => return Err(malformed!("{other} is not a primitive mode")),
        };
        Ok(MeshSize { triangles, vertices: vertices.min(corners) })
    }

    /// `is_flat` says whether it is flat-shaded if it has no normals.
    pub(super) fn load(&self, primitive: &Primitive, pose: &Pose, is_flat: bool) -> Result<LoadedPart> {
        let (count, _) = self.counts(primitive)?;
        let (morph_weights, repairs) = (&pose.morph_weights[..], Repairs::default());
        let mut attributes =
            Attributes { gltf: self, primitive, morph_weights, draco: None, chosen: None, count, repairs };
        let decoded;
        let triangles = if let Some(draco) = &primitive.extensions.draco {
            decoded = self.decode_draco(draco, self.size(primitive)?)?;
            (attributes.draco, attributes.count) = (Some((draco, &decoded)), decoded.num_points() as u64);
            decoded.faces().iter().map(|face| face.map(|point| point.0)).collect()
        } else {
            let mut corners = match primitive.indices {
                Some(indices) => self.accessor(indices, 1)?.indices()?,
                None => (0..count as u32).collect(),
            };
            if primitive.mode() == TRIANGLES {
                attributes.repairs.add(Repair::SpareIndex, corners.len() % 3);
                corners.truncate(corners.len() / 3 * 3);
            }
            attributes.chosen = choose_vertices(&mut corners, count)?;
            match primitive.mode() {
                STRIP => strip_triangles(&corners).collect(),
                FAN => corners.array_windows().skip(1).map(|&[b, c]| [b, c, corners[0]]).collect(),
                _ => corners.as_chunks().0.to_vec(),
            }
        };

        let material = self.material_of(primitive);
        attributes.repairs.add(Repair::Material, usize::from(primitive.material.is_some() && material.is_none()));
        let mut uvs = attributes.read(&format!("TEXCOORD_{}", material.map_or(0, |material| material.uv_set)))?;
        if let Some(material) = material.filter(|material| material.uv_transform != Affine2::IDENTITY) {
            uvs.iter_mut().for_each(|uv| *uv = material.uv_transform.transform_point2(Vec2::from(*uv)).into());
        }
        let (positions, normals) = (attributes.read("POSITION")?, attributes.read("NORMAL")?);
        let second_uvs = match material.and_then(|material| material.second_uv_set) {
            Some(set) => attributes.read(&format!("TEXCOORD_{set}"))?,
            None => Vec::new(),
        };
        let normal_map = material.and_then(|imported| tangents::normal_map(&imported.material));
        // glTF has tangents ignored where there are no normals.
        let reads_tangents = normal_map.is_some() && !normals.is_empty();
        let tangents = if reads_tangents { attributes.read_morphed::<4, 3>("TANGENT")? } else { Vec::new() };
        let colors = attributes.colors()?;
        let mut loaded = LoadedPart {
            mesh: Mesh { positions, normals, uvs, second_uvs, tangents, colors, triangles, ..Mesh::default() },
            materials: material.map(|imported| imported.material.clone()).into_iter().collect(),
            ..LoadedPart::default()
        };
        if let Some(skin) = &pose.skin {
            attributes.apply_skin(&mut loaded, skin)?;
        }
        loaded.repairs.merge(&attributes.repairs);
        if is_flat && loaded.mesh.normals.is_empty() {
            loaded.check_and_trim().map_err(ImportError::Malformed)?;
            add_flat_normals(&mut loaded);
        }
        if let Some(normal_map) = normal_map.filter(|_| loaded.mesh.tangents.is_empty()) {
            tangents::compute(&mut loaded, normal_map);
        }
        Ok(loaded)
    }

    fn decode_draco(&self, draco: &Draco, declared: MeshSize) -> Result<draco_core::Mesh> {
        let stored = self.buffers.read(draco.buffer_view, 0..self.buffers.view(draco.buffer_view)?.byte_length.0)?;
        // Allow some slack, as exporters' counts can be slightly wrong. Far more than declared would break the memory
        // budget.
        let faces = 3 * declared.triangles + 1024;
        let limits = DecodeLimits::default()
            .with_max_faces(faces)
            .with_max_points(3 * faces)
            .with_max_decoded_bytes(1024 * faces);
        let mut mesh = draco_core::Mesh::new();
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(&stored).with_limits(limits), &mut mesh)
            .map_err(|error| malformed!("its Draco data cannot be decoded: {error}"))?;
        Ok(mesh)
    }
}

/// Validates the indices. If the accessor has more vertices than there are indices, this returns the used vertices and
/// remaps `corners` to index that list. Many primitives may share one large accessor, and reading all of it for each
/// would be quadratic.
fn choose_vertices(corners: &mut [u32], count: u64) -> Result<Option<Vec<u32>>> {
    if let Some(at) = corners.iter().position(|&vertex| u64::from(vertex) >= count) {
        return Err(malformed!("index {at} is {}, but there are only {count} vertices", corners[at]));
    }
    if count <= corners.len() as u64 {
        return Ok(None);
    }
    let mut chosen = corners.to_vec();
    chosen.sort_unstable();
    chosen.dedup();
    corners.iter_mut().for_each(|vertex| *vertex = chosen.partition_point(|other| other < vertex) as u32);
    Ok(Some(chosen))
}
