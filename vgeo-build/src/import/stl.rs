//! STL, binary and text.
//!
//! Binary files often begin with `solid` too, so the length decides the kind. Facet normals are not read: many
//! exporters leave them zero, and the builder's own keep hard edges without faceting a scan.

use bytes::Bytes;
use rayon::prelude::*;

use super::{
    error::{Result, malformed, require},
    file::SourceFile,
    text::{self, Lines, Words},
};
use crate::plan::{LoadedPart, MeshSize, Repair};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

enum Stl {
    /// The facet records, and how many of the file's bytes are neither those nor the header.
    Binary {
        facets: Bytes,
        extra_bytes: usize,
    },
    Text(Bytes),
}

fn open(file: &SourceFile) -> Result<Stl> {
    let bytes = file.read()?;
    let declared = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u32::from_le_bytes(*count) as usize);
    let body = bytes.slice(HEADER_BYTES.min(bytes.len())..);
    let held = body.len() / FACET_BYTES;
    let is_whole = body.len().is_multiple_of(FACET_BYTES);
    // Writers that stream cannot go back to fill in the count, and leave it zero.
    if is_whole && (declared == Some(held) || declared == Some(0)) {
        return Ok(Stl::Binary { facets: body, extra_bytes: 0 });
    }
    let text = text::without_bom(bytes.clone());
    let start = &text[..text.len().min(512)];
    if Lines::new(start).next().is_some_and(|line| starts_with(line, b"solid")) && !start.contains(&0) {
        return Ok(Stl::Text(text));
    }
    let declared = declared.ok_or_else(|| malformed!("too short to be an STL file"))?;
    if let Some(facets) = without_payloads(&body, declared) {
        return Ok(Stl::Binary { extra_bytes: body.len() - facets.len(), facets: facets.into() });
    }
    require!(
        declared == held || (declared < held && is_followed_by_other_data(&body, declared)),
        "the header counts {declared} facets but the file holds {held}: it is damaged, or not STL"
    );
    let length = declared * FACET_BYTES;
    Ok(Stl::Binary { extra_bytes: body[length..].trim_ascii().len(), facets: body.slice(..length) })
}

/// A facet ends in an "attribute byte count". Most writers put zero or a colour there, but some do follow it with that
/// many bytes. If reading `count` facets in that way ends at the end of the file, this returns them without those bytes.
fn without_payloads(body: &[u8], count: usize) -> Option<Vec<u8>> {
    let next = |start: &usize| {
        let facet: &[u8; FACET_BYTES] = body.get(*start..)?.first_chunk()?;
        Some(start + FACET_BYTES + usize::from(u16::from_le_bytes([facet[48], facet[49]])))
    };
    let starts = std::iter::successors(Some(0), next);
    let ends_with_the_file = starts.clone().nth(count) == Some(body.len());
    ends_with_the_file.then(|| starts.take(count).flat_map(|start| &body[start..][..FACET_BYTES]).copied().collect())
}

/// Whether `body` starts with `count` facets, and goes on with something else, such as padding. If more facets follow,
/// the count may be what is wrong. If those counted look like noise, bytes were inserted among them, or it is not STL.
fn is_followed_by_other_data(body: &[u8], count: usize) -> bool {
    // Of floats that are read from the wrong offset, about half have an exponent that no model has.
    let is_plausible = |facet: &[u8]| {
        corners(facet).as_flattened().iter().all(|value| *value == 0.0 || (1e-20..1e12).contains(&value.abs()))
    };
    let (counted, rest) = body.split_at(count * FACET_BYTES);
    let plausible = counted.as_chunks::<FACET_BYTES>().0.iter().filter(|facet| is_plausible(&facet[..])).count();
    let [a, b, c] = corners(rest);
    let is_another_facet = is_plausible(rest) && a != b && b != c && c != a;
    count > 0 && plausible >= count - count / 100 && !is_another_facet
}

fn corners(facet: &[u8]) -> [[f32; 3]; 3] {
    bytemuck::pod_read_unaligned(&facet[12..48])
}

fn starts_with(line: &[u8], keyword: &[u8]) -> bool {
    line.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword))
}

pub(super) fn probe(file: &SourceFile) -> Result<MeshSize> {
    let triangles = match open(file)? {
        Stl::Binary { facets, .. } => facets.len() / FACET_BYTES,
        Stl::Text(text) => {
            let vertices = |chunk| Lines::new(&text[chunk]).filter(|line| starts_with(line, b"vertex")).count();
            text::chunks(&text, 0).into_par_iter().map(vertices).sum::<usize>().div_ceil(3)
        }
    } as u64;
    Ok(MeshSize { triangles, vertices: 3 * triangles })
}

pub(super) fn load(file: &SourceFile) -> Result<LoadedPart> {
    let mut loaded = LoadedPart::default();
    match open(file)? {
        Stl::Binary { facets, extra_bytes } => {
            loaded.mesh.positions =
                facets.par_chunks_exact(FACET_BYTES).map(corners).collect::<Vec<_>>().into_flattened();
            loaded.repairs.add(Repair::ExtraBytes, extra_bytes);
        }
        Stl::Text(text) => {
            loaded.precise_positions = read_text(&text)?;
            loaded.repairs.add(Repair::ExtraBytes, bytes_after_last_solid(&text)?);
        }
    }
    let triangles = (loaded.vertex_count() / 3) as u32;
    loaded.mesh.triangles = (0..triangles).map(|facet| [0, 1, 2].map(|corner| 3 * facet + corner)).collect();
    Ok(loaded)
}

fn read_text(text: &[u8]) -> Result<Vec<[f64; 3]>> {
    // Move each chunk boundary to the end of a facet, so that chunks hold whole facets.
    let after_facet = |from: usize| {
        let mut lines = Lines::new(&text[from..]);
        lines.find(|line| starts_with(line, b"endfacet")).map(|_| from + lines.position())
    };
    let mut cuts = vec![0];
    for chunk in text::chunks(text, 0) {
        if cuts.last().is_some_and(|&last| last < chunk.start) {
            cuts.push(after_facet(chunk.start).unwrap_or(text.len()));
        }
    }
    cuts.push(text.len());
    let chunks = text::try_map(cuts.windows(2), |cut| read_facets(text, &text[cut[0]..cut[1]]))?;
    let mut positions = Vec::new();
    chunks.into_iter().for_each(|chunk| text::append(&mut positions, chunk));
    Ok(positions)
}

/// How many bytes follow the last `endsolid`, apart from blanks. It is an error if the file ends within a solid.
fn bytes_after_last_solid(text: &[u8]) -> Result<usize> {
    const ENDS: [&[u8]; 2] = [b"endsolid", b"end solid"];
    const WITHIN: [&[u8]; 5] = [b"solid", b"facet", b"outer", b"vertex", b"end"];
    let mut extra_bytes = 0;
    for line in text.rsplit(|byte| matches!(byte, b'\n' | b'\r')).filter_map(|line| Lines::new(line).next()) {
        if ENDS.iter().any(|keyword| starts_with(line, keyword)) {
            break;
        }
        if WITHIN.iter().any(|keyword| starts_with(line, keyword)) {
            return Err(text::on_line(text, line, malformed!("the file is cut short: \"endsolid\" should follow")));
        }
        extra_bytes += line.len();
    }
    Ok(extra_bytes)
}

fn read_facets(text: &[u8], chunk: &[u8]) -> Result<Vec<[f64; 3]>> {
    let mut positions = Vec::new();
    let mut corners = 0;
    for line in Lines::new(chunk) {
        let mut read = || {
            if starts_with(line, b"vertex") {
                positions.push(Words(&line[6..]).point()?);
                corners += 1;
                require!(corners <= 3, "a facet has more than 3 vertices");
            } else if starts_with(line, b"endfacet") || (corners > 0 && starts_with(line, b"endsolid")) {
                require!(corners == 3, "a facet has {corners} vertices, not 3");
                corners = 0;
            }
            Ok(())
        };
        read().map_err(|error| text::on_line(text, line, error))?;
    }
    Ok(positions)
}
