//! Writers of the source formats.

use std::fmt::Write;

use bytemuck::{Pod, cast_slice};
use glam::DVec3;
use serde_json::{Value, json};
use vgeo_build::Mesh;

fn text([x, y, z]: [f64; 3]) -> String {
    format!("{x} {y} {z}")
}

/// An OBJ of `mesh` moved by `offset`, with only the vertices and faces.
pub fn obj(mesh: &Mesh, offset: DVec3) -> String {
    let vertices =
        mesh.positions.iter().map(|p| format!("v {}\n", text((DVec3::from(p.map(f64::from)) + offset).into())));
    vertices.chain(mesh.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1))).collect()
}

pub fn text_stl(mesh: &Mesh) -> String {
    let mut stl = String::from("solid sample\n");
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| text(mesh.positions[vertex as usize].map(f64::from)));
        writeln!(stl, "facet normal 0 0 0\nouter loop\nvertex {a}\nvertex {b}\nvertex {c}\nendloop\nendfacet").unwrap();
    }
    stl + "endsolid sample\n"
}

/// Its header begins with `solid`, as many do.
pub fn binary_stl(mesh: &Mesh) -> Vec<u8> {
    let mut stl = format!("{:80}", "solid sample").into_bytes();
    stl.extend((mesh.triangles.len() as u32).to_le_bytes());
    for triangle in &mesh.triangles {
        stl.extend([&[0; 12], cast_slice(&triangle.map(|vertex| mesh.positions[vertex as usize])), &[0; 2]].concat());
    }
    stl
}

pub const PLY_FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];

/// A PLY from its declarations, and rows of numbers with their types.
pub fn ply(format: &str, declarations: &str, rows: &[Vec<(&str, f64)>]) -> Vec<u8> {
    let mut file = format!("ply\nformat {format} 1.0\n{declarations}\nend_header\n").into_bytes();
    for row in rows {
        if format == "ascii" {
            file.extend((row.iter().map(|(_, value)| value.to_string()).collect::<Vec<_>>().join(" ") + "\n").bytes());
            continue;
        }
        for &(scalar, value) in row {
            let mut bytes = match scalar {
                "float" => (value as f32).to_le_bytes().to_vec(),
                "double" => value.to_le_bytes().to_vec(),
                "char" | "uchar" => (value as i64).to_le_bytes()[..1].to_vec(),
                "short" | "ushort" => (value as i64).to_le_bytes()[..2].to_vec(),
                _ => (value as i64).to_le_bytes()[..4].to_vec(),
            };
            if format == "binary_big_endian" {
                bytes.reverse();
            }
            file.extend(bytes);
        }
    }
    file
}

/// A list property's length and items.
pub fn ply_list<'a>(item: &'a str, items: &[f64]) -> Vec<(&'a str, f64)> {
    [("uchar", items.len() as f64)].into_iter().chain(items.iter().map(|&value| (item, value))).collect()
}

pub fn plain_ply(format: &str, mesh: &Mesh) -> Vec<u8> {
    let declarations = format!(
        "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
         element face {}\nproperty list uchar int vertex_indices",
        mesh.positions.len(),
        mesh.triangles.len()
    );
    let vertices = mesh.positions.iter().map(|position| position.map(|value| ("float", value.into())).to_vec());
    let faces = mesh.triangles.iter().map(|triangle| ply_list("int", &triangle.map(f64::from)));
    ply(format, &declarations, &vertices.chain(faces).collect::<Vec<_>>())
}

pub const U8: u32 = 5121;
pub const I16: u32 = 5122;
pub const U16: u32 = 5123;
pub const U32: u32 = 5125;
pub const F32: u32 = 5126;

/// A glTF under construction, with one buffer.
#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl Gltf {
    pub fn new() -> Self {
        Self {
            json: json!({"asset": {"version": "2.0"}, "buffers": [{}], "scenes": [{"nodes": []}]}),
            buffer: Vec::new(),
        }
    }

    /// A scene of one node with `mesh`.
    pub fn of(mesh: &Mesh) -> Self {
        let mut gltf = Self::new();
        let primitive = gltf.primitive(mesh);
        gltf.place(&[primitive]);
        gltf
    }

    /// Appends to a top-level list, and returns the index.
    pub fn push(&mut self, list: &str, entry: Value) -> usize {
        let list = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        list.push(entry);
        list.len() - 1
    }

    pub fn view(&mut self, data: &[impl Pod]) -> usize {
        let offset = self.buffer.len();
        self.buffer.extend(cast_slice::<_, u8>(data));
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", json!({"buffer": 0, "byteOffset": offset, "byteLength": size_of_val(data)}))
    }

    /// An accessor with a view of its own.
    pub fn accessor(&mut self, kind: &str, component: u32, data: &[impl Pod]) -> usize {
        let view = self.view(data);
        self.push(
            "accessors",
            json!({"bufferView": view, "type": kind, "componentType": component, "count": data.len()}),
        )
    }

    pub fn primitive(&mut self, mesh: &Mesh) -> Value {
        let positions = self.accessor("VEC3", F32, &mesh.positions);
        json!({"attributes": {"POSITION": positions}, "indices": self.accessor("SCALAR", U32, mesh.triangles.as_flattened())})
    }

    /// Gives the first primitive an attribute.
    pub fn add_attribute(&mut self, name: &str, kind: &str, component: u32, data: &[impl Pod]) {
        self.json["meshes"][0]["primitives"][0]["attributes"][name] = self.accessor(kind, component, data).into();
    }

    /// Adds a node to the scene, and returns its index.
    pub fn root(&mut self, node: Value) -> usize {
        let node = self.push("nodes", node);
        self.json["scenes"][0]["nodes"].as_array_mut().unwrap().push(node.into());
        node
    }

    /// Adds a mesh with a node in the scene, and returns the node's index.
    pub fn place(&mut self, primitives: &[Value]) -> usize {
        let mesh = self.push("meshes", json!({"primitives": primitives}));
        self.root(json!({"mesh": mesh}))
    }

    /// Compresses a view, of elements `N` words long, or of indices in another `mode`.
    pub fn compress<const N: usize>(&mut self, view: usize, extension: &str, mode: &str)
    where
        [u32; N]: Default + Pod,
    {
        let [offset, length] =
            ["byteOffset", "byteLength"].map(|key| self.json["bufferViews"][view][key].as_u64().unwrap() as usize);
        let elements: Vec<[u32; N]> = bytemuck::pod_collect_to_vec(&self.buffer[offset..][..length]);
        let encoded = match mode {
            "TRIANGLES" => meshopt::encode_index_buffer(elements.as_flattened(), 1 << 24),
            "INDICES" => meshopt::encode_index_sequence(elements.as_flattened(), 1 << 24),
            _ => meshopt::encode_vertex_buffer(&elements),
        };
        let stored = self.view(&encoded.unwrap());
        let mut stored = self.json["bufferViews"][stored].clone();
        (stored["mode"], stored["count"], stored["byteStride"]) = (mode.into(), elements.len().into(), (4 * N).into());
        let fallback =
            self.push("buffers", json!({"byteLength": length, "extensions": {extension: {"fallback": true}}}));
        self.json["bufferViews"][view] =
            json!({"buffer": fallback, "byteLength": length, "extensions": {extension: stored}});
        self.json["extensionsRequired"] = json!([extension]);
    }

    /// A scene of `mesh` under meshopt compression.
    pub fn meshopt(mesh: &Mesh, extension: &str, index_mode: &str) -> Self {
        let mut gltf = Self::of(mesh);
        gltf.compress::<3>(0, extension, "ATTRIBUTES");
        gltf.compress::<1>(1, extension, index_mode);
        gltf
    }

    /// A scene of `mesh` under Draco compression.
    pub fn draco(mesh: &Mesh) -> Self {
        use draco_core::*;
        let (mut positions, mut source) = (PointAttribute::new(), Mesh::new());
        positions.init(GeometryAttributeType::Position, 3, DataType::Float32, false, mesh.positions.len());
        positions.buffer_mut().write(0, cast_slice(&mesh.positions));
        source.add_attribute(positions);
        mesh.triangles.iter().for_each(|triangle| source.add_face(triangle.map(PointIndex)));
        let (mut encoder, mut encoded) = (MeshEncoder::new(), EncoderBuffer::new());
        encoder.set_mesh(source);
        encoder.encode(&EncoderOptions::new(), &mut encoded).unwrap();

        let mut gltf = Self::new();
        gltf.push("accessors", json!({"type": "VEC3", "componentType": F32, "count": mesh.positions.len()}));
        gltf.push("accessors", json!({"type": "SCALAR", "componentType": U32, "count": 3 * mesh.triangles.len()}));
        let draco = json!({"bufferView": gltf.view(encoded.data()), "attributes": {"POSITION": 0}});
        gltf.place(&[
            json!({"attributes": {"POSITION": 0}, "indices": 1, "extensions": {"KHR_draco_mesh_compression": draco}}),
        ]);
        gltf
    }

    /// The JSON alone, with its buffer at `uri`.
    pub fn text(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0] = json!({"uri": uri, "byteLength": self.buffer.len()});
        serde_json::to_string_pretty(&json).unwrap()
    }

    pub fn glb(&self) -> Vec<u8> {
        self.glb_with(|json| json.clone() + &" ".repeat(json.len().next_multiple_of(4) - json.len()))
    }

    /// A GLB whose JSON text is what `edit` makes of it, with no padding added.
    pub fn glb_with(&self, edit: impl FnOnce(String) -> String) -> Vec<u8> {
        let json = edit(self.json.to_string()).into_bytes();
        let word = |value: usize| (value as u32).to_le_bytes();
        let total = word(28 + json.len() + self.buffer.len());
        [
            &b"glTF"[..],
            &word(2),
            &total,
            &word(json.len()),
            b"JSON",
            &json,
            &word(self.buffer.len()),
            b"BIN\0",
            &self.buffer,
        ]
        .concat()
    }
}

type Writer = fn(&Mesh) -> Vec<u8>;

/// A file name and a writer for every format.
pub const FORMATS: [(&str, Writer); 10] = [
    ("plain.obj", |mesh| obj(mesh, DVec3::ZERO).into()),
    ("text.ply", |mesh| plain_ply(PLY_FORMATS[0], mesh)),
    ("little.PLY", |mesh| plain_ply(PLY_FORMATS[1], mesh)),
    ("big.Ply", |mesh| plain_ply(PLY_FORMATS[2], mesh)),
    ("text.stl", |mesh| text_stl(mesh).into()),
    ("binary.STL", binary_stl),
    ("plain.GLB", |mesh| Gltf::of(mesh).glb()),
    ("ext-meshopt.glb", |mesh| Gltf::meshopt(mesh, "EXT_meshopt_compression", "TRIANGLES").glb()),
    ("khr-meshopt.glb", |mesh| Gltf::meshopt(mesh, "KHR_meshopt_compression", "INDICES").glb()),
    ("draco.glb", |mesh| Gltf::draco(mesh).glb()),
];

/// `mesh` in every format, each with a file name.
pub fn every_format(mesh: &Mesh) -> Vec<(&'static str, Vec<u8>)> {
    FORMATS.map(|(name, write)| (name, write(mesh))).into()
}
