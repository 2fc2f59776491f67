//! STL, binary and text.
//!
//! Binary files often begin with `solid` too, so the length decides the kind. Facet normals are not read: many
//! exporters leave them zero, and the builder's own keep hard edges without faceting a scan.

use std::path::Path;

use bytes::Bytes;
use rayon::prelude::*;

use super::{
    error::{Result, malformed, require},
    file,
    text::{self, Lines, Words},
};
use crate::plan::{LoadedPart, MeshSize};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

enum Stl {
    /// The facet records, without the header.
    Binary(Bytes),
    Text(Bytes),
}

fn open(path: &Path) -> Result<Stl> {
    let bytes = file::read(path)?;
    let declared = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u64::from(u32::from_le_bytes(*count)));
    let held = bytes.len().saturating_sub(HEADER_BYTES) as u64 / FACET_BYTES as u64;
    let facets = |count: u64| Stl::Binary(bytes.slice(HEADER_BYTES..HEADER_BYTES + count as usize * FACET_BYTES));
    if declared == Some(held) {
        return Ok(facets(held));
    }
    let text = text::without_bom(bytes.clone());
    let start = &text[..text.len().min(512)];
    if Lines::new(start).next().is_some_and(|line| starts_with(line, b"solid")) && !start.contains(&0) {
        return Ok(Stl::Text(text));
    }
    match declared {
        // Writers that stream cannot go back to fill in the count.
        Some(0) if (bytes.len() - HEADER_BYTES).is_multiple_of(FACET_BYTES) => Ok(facets(held)),
        Some(declared) => {
            Err(malformed!("the header counts {declared} facets but the file holds {held}: it is damaged, or not STL"))
        }
        None => Err(malformed!("too short to be an STL file")),
    }
}

fn starts_with(line: &[u8], keyword: &[u8]) -> bool {
    line.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword))
}

pub(super) fn probe(path: &Path) -> Result<MeshSize> {
    let triangles = match open(path)? {
        Stl::Binary(facets) => facets.len() / FACET_BYTES,
        Stl::Text(text) => {
            let vertices = |chunk| Lines::new(&text[chunk]).filter(|line| starts_with(line, b"vertex")).count();
            text::chunks(&text, 0).into_par_iter().map(vertices).sum::<usize>().div_ceil(3)
        }
    } as u64;
    Ok(MeshSize { triangles, vertices: 3 * triangles })
}

pub(super) fn load(path: &Path) -> Result<LoadedPart> {
    let mut loaded = LoadedPart::default();
    match open(path)? {
        Stl::Binary(facets) => {
            let corners = |facet: &[u8]| bytemuck::pod_read_unaligned::<[[f32; 3]; 3]>(&facet[12..48]);
            loaded.mesh.positions =
                facets.par_chunks_exact(FACET_BYTES).map(corners).collect::<Vec<_>>().into_flattened();
            if let Some(bad) = loaded.mesh.positions.as_flattened().iter().position(|value| !value.is_finite()) {
                return Err(malformed!("a coordinate is not a finite number").at(format_args!("facet {}", bad / 9)));
            }
        }
        Stl::Text(text) => loaded.precise_positions = read_text(&text)?,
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

    let end = &text[..text.iter().rposition(|&byte| byte > b' ').unwrap_or(0) + 1];
    let last_line = &end[memchr::memrchr2(b'\n', b'\r', end).map_or(0, |at| at + 1)..];
    let last_line = last_line.trim_ascii_start();
    if !starts_with(last_line, b"endsolid") && !starts_with(last_line, b"end solid") {
        return Err(text::on_line(text, last_line, malformed!("the file is cut short: \"endsolid\" should follow")));
    }
    let mut positions = Vec::new();
    chunks.into_iter().for_each(|chunk| text::append(&mut positions, chunk));
    Ok(positions)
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
