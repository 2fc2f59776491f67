//! An OBJ's material libraries. They often get lost, so a missing one costs only its colours.

use std::path::Path;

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
    for statement in statements.filter(|&statement| seen.insert(statement)) {
        let statement = String::from_utf8_lossy(statement);
        // Spaces part several names, or lie within one.
        for name in statement.split_inclusive(".mtl ").map(|name| name.trim().trim_matches('"')) {
            let read = open(source, name).and_then(|text| read_library(&text, &mut undefined));
            if let Err(error) = read {
                notes.push(format!("colours may be missing, as material library {name:?} cannot be read: {error}"));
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

fn open(source: &Path, name: &str) -> Result<bytes::Bytes> {
    // An absolute path is that of the exporter's machine; the file will have travelled with the source.
    let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let path = file::beside(source, name, "mtl").or_else(|_| file::beside(source, last, "mtl"))?;
    file::read(&path).map(text::without_bom)
}

fn read_library(text: &[u8], undefined: &mut FxHashMap<&[u8], &mut Material>) -> Result<()> {
    let (mut current, mut has_opacity) = (None, false);
    for line in Lines::new(text) {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == b"newmtl" {
            (current, has_opacity) = (undefined.remove(words.0.trim_ascii()), false);
        } else if let Some(material) = &mut current {
            // `Tr` is the opposite of `d`, though some exporters write it the same. `d` is trusted.
            has_opacity |= keyword == b"d";
            if keyword != b"tr" || !has_opacity {
                read_property(&keyword, words, material).map_err(|error| text::on_line(text, line, error))?;
            }
        }
    }
    Ok(())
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
            material.base_color[3] = if keyword == b"d" { value } else { 1.0 - value };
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
    material.images.insert(role.into(), String::from_utf8_lossy(without_options(words).trim_ascii()).into());
    Ok(())
}

/// What follows options such as `-s 1 1 1` and `-clamp on`: the image's name, which may have spaces.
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
