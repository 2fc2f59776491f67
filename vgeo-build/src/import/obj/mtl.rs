//! An OBJ's material libraries. They often get lost, so a missing one gives a note and default materials, not an error.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use vgeo_format::{AlphaMode, Material};

use crate::import::{
    color,
    error::Result,
    file,
    text::{self, Lines, Words},
};

/// The material of each of `names`, from the libraries that the `mtllib` statements of `source` list.
pub(super) fn materials<'a>(
    source: &Path,
    statements: impl Iterator<Item = &'a [u8]>,
    names: &[&[u8]],
    notes: &mut Vec<String>,
) -> Vec<Material> {
    let named = |name: &&[u8]| Material { name: String::from_utf8_lossy(name).into(), ..Material::default() };
    let mut materials: Vec<Material> = names.iter().map(named).collect();
    let mut undefined: FxHashMap<&[u8], &mut Material> = names.iter().copied().zip(&mut materials).collect();
    let mut seen = FxHashSet::default();
    for statement in statements {
        for name in library_names(&String::from_utf8_lossy(statement)) {
            let path = find(source, name);
            let is_new = seen.insert(path.as_ref().map_or_else(|_| name.into(), PathBuf::clone));
            let read = |path: PathBuf| read_library(&text::without_bom(file::read(&path)?), &mut undefined);
            if is_new && let Err(error) = path.and_then(read) {
                notes.push(format!("colours may be missing from material library {name:?}: {error}"));
            }
        }
    }
    // Maya writes black where a texture gives the colour, and here the two would be multiplied.
    for material in &mut materials {
        if material.base_color[..3] == [0.0; 3] && material.images.contains_key("base_color") {
            material.base_color[..3].fill(1.0);
        }
    }
    materials
}

/// Splits an `mtllib` statement into file names. A space may separate two names or be part of one, so split only after
/// `.mtl`.
fn library_names(statement: &str) -> impl Iterator<Item = &str> {
    let ends_a_name = |word: &str| word.trim_end_matches([' ', '\t', '"']).to_ascii_lowercase().ends_with(".mtl");
    let (mut start, mut end) = (0, 0);
    statement.split_inclusive([' ', '\t']).filter_map(move |word| {
        end += word.len();
        let is_last = ends_a_name(word) || end == statement.len();
        is_last.then(|| statement[std::mem::replace(&mut start, end)..end].trim_matches([' ', '\t', '"']))
    })
}

/// Finds a library. It tries the path as written, then the bare file name beside the OBJ, since the path may be from
/// the exporter's machine. Last it tries the OBJ's own name with `.mtl`, since the written name may differ in case or
/// code page, or predate a renaming.
fn find(source: &Path, name: &str) -> Result<PathBuf> {
    let existing = |path: PathBuf| file::length(&path).map(|_| path);
    let named = |name| existing(file::resolve_relative(source, name, &["mtl"])?);
    let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
    named(name).or_else(|_| named(last)).or_else(|error| existing(source.with_extension("mtl")).or(Err(error)))
}

/// Reads every line that it can, and returns the error of the first that it cannot.
fn read_library(text: &[u8], undefined: &mut FxHashMap<&[u8], &mut Material>) -> Result<()> {
    let (mut current, mut has_opacity, mut outcome) = (None, false, Ok(()));
    for line in Lines::new(text) {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == b"newmtl" {
            (current, has_opacity) = (undefined.remove(words.0.trim_ascii()), false);
        } else if let Some(material) = &mut current {
            // `Tr` is the opposite of `d`, though some exporters write it the same. So `d` takes precedence.
            has_opacity |= keyword == b"d";
            if keyword != b"tr" || !has_opacity {
                let read = read_property(&keyword, words, material);
                outcome = outcome.and_then(|()| read.map_err(|error| text::on_line(text, line, error)));
            }
        }
    }
    outcome
}

fn read_property(keyword: &[u8], mut words: Words, material: &mut Material) -> Result<()> {
    let role = match keyword {
        b"kd" => {
            let red = words.finite_number()?;
            let rgb = if words.has_more() { [red, words.finite_number()?, words.finite_number()?] } else { [red; 3] };
            material.base_color[..3].copy_from_slice(&rgb.map(|channel| color::clamped(channel as f32)));
            return Ok(());
        }
        b"d" | b"tr" => {
            let value = color::clamped(words.finite_number()? as f32);
            // MeshLab and photogrammetry programs write `Tr 1` for opaque; nobody means an invisible surface.
            material.base_color[3] = if keyword == b"d" || value == 1.0 { value } else { 1.0 - value };
            material.alpha_mode = if material.base_color[3] < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
            return Ok(());
        }
        b"map_kd" => "base_color",
        b"map_ke" => "emissive",
        b"map_d" => "alpha",
        b"norm" => "normal",
        b"map_bump" | b"bump" => "bump",
        _ => return Ok(()),
    };
    let image = without_options(words).trim_ascii();
    if !image.is_empty() {
        material.images.insert(role.into(), String::from_utf8_lossy(image).into());
    }
    Ok(())
}

/// Skips options such as `-s 1 1 1` and `-clamp on`, and returns the image's name, which may contain spaces.
fn without_options(mut words: Words<'_>) -> &[u8] {
    while words.0.trim_ascii_start().starts_with(b"-") {
        words.nth(1);
        let mut ahead = words;
        while ahead.number().is_ok() && ahead.has_more() {
            words = ahead;
        }
    }
    words.0
}
