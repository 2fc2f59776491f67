//! PLY: text or binary, with any elements and properties in any order.

mod header;
mod rows;

use header::{Header, Kind};
use rows::{Faces, RESTART, Vertices};
use vgeo_format::TextureRole;

use super::{
    color,
    error::{ImportError, Result},
    file::SourceFile,
    image_finder::ImageFinder,
    polygon::{Triangulator, strip_triangles},
    scan, text,
};
use crate::{
    mesh::corners::VertexSplitter,
    plan::{LoadedPart, MeshSize, Repair, Repairs, SourceMaterial},
};

/// Estimates the size from the header alone, counting every face as one triangle. It also gives a material for each
/// image that the header names.
pub(super) fn probe(source: &SourceFile) -> Result<(MeshSize, Vec<SourceMaterial>)> {
    let header = Header::parse(&text::without_bom(source.read()?))?;
    let vertices = header.count(Kind::Vertex);
    let triangles = header.count(Kind::Face) + if header.count(Kind::Strips) > 0 { 2 * vertices } else { 0 };
    if triangles == 0 {
        return Err(ImportError::NoTriangles(Some(format!("only {vertices} points"))));
    }
    let mut finder = ImageFinder::new(source);
    let material = |name: &Vec<u8>| {
        let image = finder.find(&source.path, name);
        // Where the header lists several images, each face says which is its own.
        let set = if header.textures.len() == 1 { finder.set_starting_with(&image) } else { None };
        SourceMaterial {
            textures: [(TextureRole::BaseColor, set.unwrap_or(image).into())].into(),
            images: [("base_color".into(), String::from_utf8_lossy(name).into())].into(),
            ..SourceMaterial::default()
        }
    };
    Ok((MeshSize { triangles, vertices }, header.textures.iter().map(material).collect()))
}

pub(super) fn load(source: &SourceFile, textured: &[SourceMaterial]) -> Result<LoadedPart> {
    let file = text::without_bom(source.read()?);
    let header = Header::parse(&file)?;
    let (mut vertices, mut faces) = (Vertices::default(), Vec::new());
    let mut repairs = Repairs::default();
    for rows in rows::read(&file, &header)? {
        repairs.add(Repair::ExtraValues, rows.overlong_rows);
        repairs.add(Repair::ExtraBytes, rows.trailing_bytes);
        repairs.add(Repair::ShortFace, rows.faces.sizes.iter().filter(|&&size| size < 3).count());
        text::append(&mut vertices.positions, rows.vertices.positions);
        text::append(&mut vertices.normals, rows.vertices.normals);
        text::append(&mut vertices.uvs, rows.vertices.uvs);
        text::append(&mut vertices.colors, rows.vertices.colors);
        faces.push(rows.faces);
    }
    let mut triangles = Triangles::default();
    for more in text::try_map(faces, |faces| triangulate(faces, &vertices.positions))? {
        text::append(&mut triangles.corners, more.corners);
        text::append(&mut triangles.uvs, more.uvs);
        text::append(&mut triangles.colors, more.colors);
        text::append(&mut triangles.slots, more.slots);
        text::append(&mut triangles.from_strips, more.from_strips);
    }
    let mut loaded = LoadedPart { repairs, ..assemble(vertices, triangles) };
    loaded.materials = materials(textured, &mut loaded.mesh.slots, loaded.mesh.triangles.len());
    // `TextureFile` is a convention of scanning programs. Modelling programs do not write it.
    let is_declared_scan = !textured.is_empty() || scan::names_scanning_program(&file[..header.body]);
    let is_modelled = header.count(Kind::Strips) == 0 && loaded.mesh.triangles.len() as u64 > header.count(Kind::Face);
    scan::mark_if_scan(&mut loaded, &scan::Origin { is_declared_scan, is_modelled });
    Ok(loaded)
}

/// Triangles with the attributes of the faces that they came from.
#[derive(Default)]
struct Triangles {
    corners: Vec<[u32; 3]>,
    uvs: Vec<[[f32; 2]; 3]>,
    colors: Vec<[f32; 4]>,
    slots: Vec<u16>,
    from_strips: Vec<[u32; 3]>,
}

fn triangulate(faces: Faces, positions: &[[f64; 3]]) -> Result<Triangles> {
    let from_strips = faces.strips.split(|&index| index == RESTART).flat_map(strip_triangles).collect();
    let mut triangles = Triangles { from_strips, ..Triangles::default() };
    triangles.corners.reserve_exact(faces.corners.len().saturating_sub(2 * faces.sizes.len()));
    let uvs = faces.corner_uvs.as_chunks().0;
    let (mut triangulator, mut start) = (Triangulator::default(), 0);
    for (face, &size) in faces.sizes.iter().enumerate() {
        let corners = &faces.corners[start..][..size as usize];
        for triangle in triangulator.triangulate(corners.iter().map(|&corner| positions[corner as usize]))? {
            triangles.corners.push(triangle.map(|corner| corners[corner]));
            if !uvs.is_empty() {
                triangles.uvs.push(triangle.map(|corner| uvs[start + corner]).map(|[u, v]| [u, 1.0 - v]));
            }
            triangles.colors.extend(faces.colors.get(face));
            triangles.slots.extend(faces.slots.get(face));
        }
        start += corners.len();
    }
    Ok(triangles)
}

fn assemble(vertices: Vertices, mut triangles: Triangles) -> LoadedPart {
    let mut loaded = LoadedPart { precise_positions: vertices.positions, ..LoadedPart::default() };
    let mesh = &mut loaded.mesh;
    (mesh.normals, mesh.uvs, mesh.colors) =
        (vertices.normals, vertices.uvs, color::from_unknown_range(&vertices.colors));
    let face_colors = if mesh.colors.is_empty() { color::from_unknown_range(&triangles.colors) } else { Vec::new() };
    text::append(&mut triangles.corners, triangles.from_strips);

    if !triangles.uvs.is_empty() || !face_colors.is_empty() {
        let mut splitter = VertexSplitter::new(loaded.precise_positions.len());
        for (triangle, corners) in triangles.corners.iter_mut().enumerate() {
            let color = face_colors.get(triangle).copied().unwrap_or(color::WHITE);
            let uvs = triangles.uvs.get(triangle).copied().unwrap_or_default();
            *corners = [0, 1, 2].map(|corner| splitter.vertex(corners[corner], (uvs[corner].map(f32::to_bits), color)));
        }
        splitter.extend(&mut loaded.precise_positions);
        splitter.extend(&mut mesh.normals);
        splitter.extend(&mut mesh.uvs);
        splitter.extend(&mut mesh.colors);
        if !triangles.uvs.is_empty() {
            mesh.uvs = splitter.values(|(uv, _)| uv.map(f32::from_bits));
        }
        if !face_colors.is_empty() {
            mesh.colors = splitter.values(|(_, color)| color);
        }
    }
    (mesh.triangles, mesh.slots) = (triangles.corners, triangles.slots);
    loaded
}

/// A material for each slot, with its texture if the header names one. Slots that are all zero are cleared.
fn materials(textured: &[SourceMaterial], slots: &mut Vec<u16>, triangles: usize) -> Vec<SourceMaterial> {
    let last = slots.iter().copied().max().unwrap_or(0);
    slots.resize(if last == 0 { 0 } else { triangles }, 0);
    let material = |slot: usize| SourceMaterial {
        name: if last == 0 { String::new() } else { format!("material {slot}") },
        ..textured.get(slot).cloned().unwrap_or_default()
    };
    (0..=usize::from(last)).map(material).collect()
}
