//! Wavefront OBJ.
//!
//! A first pass counts the statements in each chunk of the file. That gives the mesh's size, and tells every chunk how
//! many vertices and which material precede it, so that all chunks can then be parsed in parallel, negative indices
//! included. Vertices are read before faces, because triangulating a concave polygon needs its positions.

mod maps;
mod mtl;
mod polypaint;

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::polypaint::Paint;
use super::{
    color,
    error::{ImportError, MAX_MATERIALS, Result, check_limit, malformed, require},
    file::SourceFile,
    polygon::Triangulator,
    scan, tangents,
    text::{self, Lines, Words},
};
use crate::{
    mesh::corners::VertexSplitter,
    plan::{LoadedPart, MeshSize, SourceMaterial},
};

/// The three lists that a corner indexes, in the order of `v/vt/vn`.
const LISTS: [&str; 3] = ["vertex", "texture coordinate", "normal"];
/// The index of an attribute that a corner lacks.
const ABSENT: u32 = u32::MAX;

enum Statement<'a> {
    /// An entry of one of the [`LISTS`].
    Entry(usize, Words<'a>),
    Face(Words<'a>),
    UseMaterial(&'a [u8]),
    Library(&'a [u8]),
    Paint(&'a [u8]),
    /// Points, lines, curves and free-form surfaces.
    Skipped,
}

/// The statements that the importer uses, each with its line.
fn statements(chunk: &[u8]) -> impl Iterator<Item = (&[u8], Statement<'_>)> {
    let mut lines = Lines::new(chunk);
    std::iter::from_fn(move || {
        loop {
            let line = lines.next()?;
            let (keyword, rest) = line.split_at(line.iter().position(|&byte| byte <= b' ').unwrap_or(line.len()));
            let mut words = || Words(&lines.with_continuations(line)[keyword.len()..]);
            let is = |name: &[u8]| keyword.eq_ignore_ascii_case(name);
            let statement = match keyword {
                [b'v' | b'V'] => Statement::Entry(0, words()),
                [b'f' | b'F'] => Statement::Face(words()),
                [b'v' | b'V', b't' | b'T'] => Statement::Entry(1, words()),
                [b'v' | b'V', b'n' | b'N'] => Statement::Entry(2, words()),
                _ if is(b"usemtl") => Statement::UseMaterial(rest.trim_ascii()),
                _ if is(b"mtllib") => Statement::Library(rest.trim_ascii()),
                b"#MRGB" => Statement::Paint(rest.trim_ascii()),
                _ if is(b"p") || is(b"l") || is(b"curv") || is(b"surf") => Statement::Skipped,
                _ => continue,
            };
            return Some((line, statement));
        }
    })
}

/// The result of the counting pass over one chunk.
#[derive(Default)]
struct ChunkCounts<'a> {
    entries: [usize; 3],
    /// Runs of triangles, each after the `usemtl` that starts it. The first run continues the previous chunk's
    /// material.
    runs: Vec<(Option<&'a [u8]>, usize)>,
    libraries: Vec<&'a [u8]>,
    /// The hex digits of each `#MRGB` comment, with the number of the chunk's vertices that precede it.
    paint: Vec<(usize, &'a [u8])>,
    skipped: usize,
    /// Whether a face has more than three corners.
    has_polygons: bool,
}

fn count_statements(chunk: &[u8]) -> ChunkCounts<'_> {
    let mut counts = ChunkCounts::default();
    let mut run = (None, 0);
    for (_, statement) in statements(chunk) {
        match statement {
            Statement::Entry(list, _) => counts.entries[list] += 1,
            Statement::Face(corners) => match corners.count() {
                ..3 => counts.skipped += 1,
                corners => {
                    run.1 += corners - 2;
                    counts.has_polygons |= corners > 3;
                }
            },
            Statement::UseMaterial(name) => counts.runs.push(std::mem::replace(&mut run, (Some(name), 0))),
            Statement::Library(names) => counts.libraries.push(names),
            Statement::Paint(digits) => counts.paint.push((counts.entries[0], digits)),
            Statement::Skipped => counts.skipped += 1,
        }
    }
    counts.runs.push(run);
    counts
}

struct Chunk {
    bytes: Range<usize>,
    /// The indices of its entries in each list.
    entries: [Range<usize>; 3],
    triangles: usize,
}

/// An OBJ file after the counting pass.
pub(super) struct Obj {
    file: SourceFile,
    text_bytes: usize,
    chunks: Vec<Chunk>,
    entries: [usize; 3],
    /// Runs of triangles as a slot and a length.
    runs: Vec<(u16, usize)>,
    pub materials: Vec<SourceMaterial>,
    paint: Vec<Paint>,
    origin: scan::Origin,
}

impl Obj {
    pub fn probe(file: &SourceFile, notes: &mut Vec<String>) -> Result<Self> {
        let text = text::without_bom(file.read()?);
        let ranges = text::chunks(&text, 0);
        let chunk_counts: Vec<ChunkCounts> =
            ranges.par_iter().map(|range| count_statements(&text[range.clone()])).collect();

        let (mut chunks, mut runs, mut paint, mut entries) = (Vec::new(), Vec::new(), Vec::new(), [0; 3]);
        let (mut names, mut slots, mut name) = (Vec::new(), FxHashMap::default(), &b""[..]);
        for (bytes, counts) in ranges.into_iter().zip(&chunk_counts) {
            paint.extend(counts.paint.iter().map(|&(vertices, digits)| Paint {
                vertices_before: entries[0] + vertices,
                digits: text::range_within(&text, digits),
            }));
            let own = [0, 1, 2].map(|list| entries[list]..entries[list] + counts.entries[list]);
            entries = own.each_ref().map(|range| range.end);
            chunks.push(Chunk { bytes, entries: own, triangles: counts.runs.iter().map(|run| run.1).sum() });
            for &(new_name, triangles) in &counts.runs {
                name = new_name.unwrap_or(name);
                if triangles > 0 {
                    let slot = *slots.entry(name).or_insert_with(|| {
                        names.push(name);
                        names.len() - 1
                    });
                    runs.push((slot as u16, triangles));
                }
            }
        }
        check_limit("materials", names.len() as u64, MAX_MATERIALS)?;

        let skipped: usize = chunk_counts.iter().map(|counts| counts.skipped).sum();
        let skipped = (skipped > 0).then(|| format!("points, lines and curves skipped: {skipped}"));
        if runs.is_empty() {
            return Err(ImportError::NoTriangles(skipped));
        }
        notes.extend(skipped);
        let libraries = chunk_counts.iter().flat_map(|counts| counts.libraries.iter().copied());
        let (materials, has_highlight_map) = mtl::materials(file, libraries, &names, notes);
        let origin = scan::Origin {
            is_declared_scan: scan::names_scanning_program(&text),
            is_modelled: has_highlight_map
                || !paint.is_empty()
                || chunk_counts.iter().any(|counts| counts.has_polygons),
        };
        Ok(Self { file: file.clone(), text_bytes: text.len(), chunks, entries, runs, materials, paint, origin })
    }

    pub fn size(&self) -> MeshSize {
        let triangles = self.chunks.iter().map(|chunk| chunk.triangles as u64).sum();
        MeshSize { triangles, vertices: self.entries.into_iter().max().unwrap_or(0) as u64 }
    }

    pub fn load(&self) -> Result<LoadedPart> {
        let text = text::without_bom(self.file.read()?);
        require!(text.len() == self.text_bytes, "the file changed while it was being read");
        let mut lists = Lists::default();
        let with_entries = self.chunks.iter().filter(|chunk| chunk.entries.iter().any(|list| !list.is_empty()));
        text::try_map(with_entries, |chunk| read_entries(&text, chunk))?
            .into_iter()
            .for_each(|more| lists.append(more));
        require!(lists.lengths() == self.entries, "the file changed while it was being read");
        let with_faces = self.chunks.iter().filter(|chunk| chunk.triangles > 0);
        let faces = text::try_map(with_faces, |chunk| read_faces(&text, chunk, &lists))?;

        let mut colors = color::from_unknown_range(&std::mem::take(&mut lists.colors));
        polypaint::apply(&text, &self.paint, &mut colors)?;
        let mut loaded = assemble(lists, colors, faces);
        if self.materials.len() > 1 {
            loaded.mesh.slots =
                self.runs.iter().flat_map(|&(slot, length)| std::iter::repeat_n(slot, length)).collect();
        }
        loaded.materials.clone_from(&self.materials);
        scan::mark_if_scan(&mut loaded, &self.origin);
        if let Some(normal_map) = self.materials.iter().find_map(tangents::normal_map) {
            tangents::compute(&mut loaded, normal_map);
        }
        Ok(loaded)
    }
}

#[derive(Default)]
struct Lists {
    positions: Vec<[f64; 3]>,
    /// Vertex colours, up to the last position that has one.
    colors: Vec<[f32; 4]>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
}

const NO_COLOR: [f32; 4] = [f32::NAN; 4];

impl Lists {
    fn lengths(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    fn append(&mut self, more: Self) {
        if !more.colors.is_empty() {
            self.colors.resize(self.positions.len(), NO_COLOR);
        }
        text::append(&mut self.positions, more.positions);
        text::append(&mut self.colors, more.colors);
        text::append(&mut self.uvs, more.uvs);
        text::append(&mut self.normals, more.normals);
    }

    #[inline]
    fn read_entry(&mut self, list: usize, mut words: Words) -> Result<()> {
        match list {
            0 => {
                let position = words.point()?;
                let (mut extra, mut count) = (NO_COLOR, 0);
                while count < 4 && words.has_more() {
                    extra[count] = words.number()? as f32;
                    count += 1;
                }
                // A fourth number alone is a weight, which only curves use.
                if count >= 3 {
                    self.colors.resize(self.positions.len(), NO_COLOR);
                    self.colors.push(extra);
                }
                self.positions.push(position);
            }
            1 => {
                let u = words.number()?;
                let v = if words.has_more() { words.number()? } else { 0.0 };
                self.uvs.push([u as f32, (1.0 - v) as f32]);
            }
            _ => self.normals.push(words.point()?.map(|component| component as f32)),
        }
        Ok(())
    }
}

fn read_entries(text: &[u8], chunk: &Chunk) -> Result<Lists> {
    let mut lists = Lists::default();
    lists.positions.reserve_exact(chunk.entries[0].len());
    for (line, statement) in statements(&text[chunk.bytes.clone()]) {
        if let Statement::Entry(list, words) = statement {
            lists.read_entry(list, words).map_err(|error| text::on_line(text, line, error))?;
        }
    }
    Ok(lists)
}

/// Triangles as indices of positions and, if the file has any, of UVs and normals.
struct Faces {
    positions: Vec<[u32; 3]>,
    attributes: Vec<[[u32; 2]; 3]>,
}

fn read_faces(text: &[u8], chunk: &Chunk, lists: &Lists) -> Result<Faces> {
    let lengths = lists.lengths();
    let has_attributes = lengths[1] + lengths[2] > 0;
    let mut faces = Faces {
        positions: Vec::with_capacity(chunk.triangles),
        attributes: Vec::with_capacity(if has_attributes { chunk.triangles } else { 0 }),
    };
    let mut so_far = chunk.entries.each_ref().map(|list| list.start);
    let (mut corners, mut triangulator) = (Vec::new(), Triangulator::default());
    let mut read_face = |mut words: Words, so_far: &[usize; 3]| {
        corners.clear();
        while words.has_more() {
            corners.push(read_corner(&mut words, so_far, &lengths)?);
        }
        let ends_the_file = words.0.as_ptr() == text.as_ptr_range().end;
        require!(corners.len() >= 3 || !ends_the_file, "the file is cut short within a face");
        for triangle in triangulator.triangulate(corners.iter().map(|corner| lists.positions[corner[0] as usize]))? {
            faces.positions.push(triangle.map(|corner| corners[corner][0]));
            if has_attributes {
                faces.attributes.push(triangle.map(|corner| [corners[corner][1], corners[corner][2]]));
            }
        }
        Ok(())
    };
    for (line, statement) in statements(&text[chunk.bytes.clone()]) {
        match statement {
            Statement::Entry(list, _) => so_far[list] += 1,
            Statement::Face(words) => read_face(words, &so_far).map_err(|error| text::on_line(text, line, error))?,
            _ => {}
        }
    }
    Ok(faces)
}

/// Reads `v`, `v/vt`, `v//vn` or `v/vt/vn`.
#[inline]
fn read_corner(words: &mut Words, so_far: &[usize; 3], lengths: &[usize; 3]) -> Result<[u32; 3]> {
    let start = *words;
    let unreadable = || {
        let mut words = start;
        malformed!("{} is not a corner of a face", text::quoted(words.next().unwrap_or_default()))
    };
    let mut corner = [ABSENT; 3];
    for list in 0..3 {
        if list > 0 && !words.take_byte(b'/') {
            break;
        }
        let Some(written) = words.take_integer() else {
            if list == 0 {
                return Err(unreadable());
            }
            continue;
        };
        let index = if written < 0 { so_far[list] as i64 + written } else { written - 1 };
        if (0..lengths[list] as i64).contains(&index) {
            corner[list] = index as u32;
        } else {
            // Some exporters write 0 for an attribute that is absent, or index a list that they left out.
            let absent = list > 0 && (written == 0 || lengths[list] == 0);
            let known = if written < 0 { so_far[list] } else { lengths[list] };
            require!(absent, "there is no {} {written}: the file has {known}, counted from 1", LISTS[list]);
        }
    }
    if words.at_word_end() { Ok(corner) } else { Err(unreadable()) }
}

fn assemble(mut lists: Lists, colors: Vec<[u8; 4]>, faces: Vec<Faces>) -> LoadedPart {
    let mut loaded = LoadedPart::default();
    let mesh = &mut loaded.mesh;
    if !colors.is_empty() {
        mesh.colors = colors;
        mesh.colors.resize(lists.positions.len(), color::WHITE);
    }
    mesh.triangles.reserve_exact(faces.iter().map(|faces| faces.positions.len()).sum());
    let [has_uvs, has_normals] = [0, 1].map(|attribute| {
        faces.iter().any(|faces| faces.attributes.as_flattened().iter().any(|corner| corner[attribute] != ABSENT))
    });
    if has_uvs || has_normals {
        let mut splitter = VertexSplitter::new(lists.positions.len());
        for faces in faces {
            mesh.triangles.extend(faces.positions.iter().zip(&faces.attributes).map(|(positions, attributes)| {
                [0, 1, 2].map(|corner| splitter.vertex(positions[corner], attributes[corner]))
            }));
        }
        splitter.extend(&mut lists.positions);
        splitter.extend(&mut mesh.colors);
        if has_uvs {
            mesh.uvs = splitter.values(|[uv, _]| lists.uvs.get(uv as usize).copied().unwrap_or_default());
        }
        if has_normals {
            mesh.normals =
                splitter.values(|[_, normal]| lists.normals.get(normal as usize).copied().unwrap_or_default());
        }
    } else {
        faces.into_iter().for_each(|faces| mesh.triangles.extend(faces.positions));
    }
    loaded.precise_positions = lists.positions;
    loaded
}
