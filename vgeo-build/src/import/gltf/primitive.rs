//! Measures a primitive without reading its data, and loads its mesh from accessors or from Draco.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use glam::{Affine2, Vec2};
use vgeo_format::Sampling;

use super::{
    Gltf, accessor,
    json::{self, Draco, Primitive, Uint},
};
use crate::{
    Mesh,
    import::{
        color,
        error::{Result, malformed, require},
        polygon::strip_triangles,
        tangents,
    },
    plan::{LoadedPart, MeshSize},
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

/// Where a primitive's attributes are read from.
struct Attributes<'a> {
    gltf: &'a Gltf,
    primitive: &'a Primitive,
    draco: Option<(&'a Draco, &'a draco_core::Mesh)>,
    /// The vertices to read, if not all.
    chosen: Option<Vec<u32>>,
    count: u64,
}

impl Attributes<'_> {
    /// An attribute of `N` components; empty if the primitive lacks it.
    fn read<const N: usize>(&self, name: &str) -> Result<Vec<[f32; N]>> {
        let Some(&index) = self.primitive.attributes.get(name) else { return Ok(Vec::new()) };
        let read = || {
            if let Some((mesh, id)) = self.draco.and_then(|(json, mesh)| Some((mesh, json.attributes.get(name)?.0))) {
                let attribute = u32::try_from(id).ok().and_then(|id| mesh.attribute_by_unique_id(id));
                let attribute = attribute.ok_or_else(|| malformed!("the Draco data has no attribute {id}"))?;
                let mut values = attribute.read_f32s(mesh.num_points(), N);
                if attribute.data_type() != draco_core::DataType::Float32 {
                    accessor::normalize(&mut values, self.gltf.accessor_json(index)?.divisor());
                }
                return Ok(values.as_chunks().0.to_vec());
            }
            let accessor = self.gltf.accessor(index, N as u64)?;
            require!(accessor.count == self.count, "it has {} elements, and POSITION {}", accessor.count, self.count);
            accessor.floats(self.chosen.as_deref())
        };
        read().map_err(|error| error.at(name))
    }

    /// Reads the tangents, or else computes them for `normal_map`.
    fn add_tangents(&self, loaded: &mut LoadedPart, normal_map: &Sampling) -> Result<()> {
        // glTF has tangents ignored where there are no normals.
        if !loaded.mesh.normals.is_empty() {
            loaded.mesh.tangents = self.read("TANGENT")?;
        }
        if loaded.mesh.tangents.is_empty() {
            tangents::compute(loaded, normal_map);
        }
        Ok(())
    }

    fn colors(&self) -> Result<Vec<[u8; 4]>> {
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
                require!(corners.is_multiple_of(3), "{corners} corners do not make whole triangles");
                corners / 3
            }
            STRIP | FAN => corners.saturating_sub(2),
            other => return Err(malformed!("{other} is not a primitive mode")),
        };
        Ok(MeshSize { triangles, vertices: vertices.min(corners) })
    }

    pub(super) fn load(&self, primitive: &Primitive) -> Result<LoadedPart> {
        let (count, _) = self.counts(primitive)?;
        let mut attributes = Attributes { gltf: self, primitive, draco: None, chosen: None, count };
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
            attributes.chosen = choose_vertices(&mut corners, count)?;
            match primitive.mode() {
                STRIP => strip_triangles(&corners).collect(),
                FAN => corners.array_windows().skip(1).map(|&[b, c]| [b, c, corners[0]]).collect(),
                _ => corners.as_chunks().0.to_vec(),
            }
        };

        let material = primitive.material.map(|index| index.of(&self.materials, "material")).transpose()?;
        let mut uvs = attributes.read(&format!("TEXCOORD_{}", material.map_or(0, |material| material.uv_set)))?;
        if let Some(material) = material.filter(|material| material.uv_transform != Affine2::IDENTITY) {
            uvs.iter_mut().for_each(|uv| *uv = material.uv_transform.transform_point2(Vec2::from(*uv)).into());
        }
        let (positions, normals) = (attributes.read("POSITION")?, attributes.read("NORMAL")?);
        let second_uvs = match material.and_then(|material| material.second_uv_set) {
            Some(set) => attributes.read(&format!("TEXCOORD_{set}"))?,
            None => Vec::new(),
        };
        let mesh =
            Mesh { positions, normals, uvs, second_uvs, colors: attributes.colors()?, triangles, ..Mesh::default() };
        let mut loaded = LoadedPart {
            mesh,
            materials: material.map(|imported| imported.material.clone()).into_iter().collect(),
            ..LoadedPart::default()
        };
        if let Some(normal_map) = material.and_then(|imported| tangents::normal_map(&imported.material)) {
            attributes.add_tangents(&mut loaded, normal_map)?;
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
