//! An OBJ's material libraries. They often get lost, so a missing one gives a note and default materials, not an error.

use rustc_hash::{FxHashMap, FxHashSet};
use vgeo_format::AlphaMode;

use super::maps::Maps;
use crate::import::{
    color,
    error::{Result, require},
    file::SourceFile,
    image_finder::ImageFinder,
    text::{self, Lines, Words},
};
use crate::plan::SourceMaterial;

/// A material while its statements are read. They come in any order, and some override others.
#[derive(Default)]
struct Definition {
    material: SourceMaterial,
    maps: Maps,
    /// Whether it has a `d`. `Tr` is its opposite, though some exporters write it the same, so `d` takes precedence.
    has_opacity: bool,
    /// `Ns`, the Phong exponent.
    shininess: Option<f32>,
    /// `Pr`, which takes precedence over `Ns`.
    roughness: Option<f32>,
    /// Whether `Ks` is black, so that `Ns` describes no highlight.
    is_matte: bool,
}

/// The material of each of `names`, from the libraries that the `mtllib` statements of `source` list, and
/// whether any has a map for its highlight.
pub(super) fn materials<'a>(
    source: &SourceFile,
    statements: impl Iterator<Item = &'a [u8]>,
    names: &[&[u8]],
    notes: &mut Vec<String>,
) -> (Vec<SourceMaterial>, bool) {
    let mut definitions: Vec<Definition> = names.iter().map(|_| Definition::default()).collect();
    let mut undefined: FxHashMap<&[u8], &mut Definition> = names.iter().copied().zip(&mut definitions).collect();
    let (mut seen, mut finder) = (FxHashSet::default(), ImageFinder::new(source));
    for statement in statements {
        for name in library_names(&String::from_utf8_lossy(statement)) {
            let library = find(source, name);
            let is_new = seen.insert(library.as_ref().map_or_else(|_| name.into(), |library| library.path.clone()));
            if is_new
                && let Err(error) = library.and_then(|library| read_library(&library, &mut undefined, &mut finder))
            {
                notes.push(format!("colours may be missing from material library {name:?}: {error}"));
            }
        }
    }
    let has_highlight_map = definitions.iter().any(|definition| definition.maps.has_highlight_map());
    (definitions.into_iter().zip(names).map(|(definition, name)| definition.finish(name)).collect(), has_highlight_map)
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
fn find(source: &SourceFile, name: &str) -> Result<SourceFile> {
    let existing = |file: SourceFile| file.length().map(|_| file);
    let named = |name| existing(source.resolve_relative(name, &["mtl"])?);
    let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let namesake = source.with_path(source.path.with_extension("mtl"));
    named(name).or_else(|_| named(last)).or_else(|error| existing(namesake).or(Err(error)))
}

/// Reads every line that it can, and returns the error of the first that it cannot.
fn read_library(
    library: &SourceFile,
    undefined: &mut FxHashMap<&[u8], &mut Definition>,
    finder: &mut ImageFinder,
) -> Result<()> {
    let text = text::without_bom(library.read()?);
    require!(!text.is_empty(), "the file is empty");
    let (mut current, mut outcome) = (None, Ok(()));
    for line in Lines::new(&text) {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == b"newmtl" {
            current = undefined.remove(words.0.trim_ascii());
        } else if let Some(definition) = &mut current {
            definition.maps.read(&keyword, words, &mut definition.material, &library.path, finder);
            let read = definition.read_factor(&keyword, words);
            outcome = outcome.and_then(|()| read.map_err(|error| text::on_line(&text, line, error)));
        }
    }
    outcome
}

impl Definition {
    fn read_factor(&mut self, keyword: &[u8], words: Words) -> Result<()> {
        let material = &mut self.material;
        let unit = || read_number(words).map(color::clamped);
        self.has_opacity |= keyword == b"d";
        match keyword {
            b"kd" => material.base_color[..3].copy_from_slice(&read_color(words)?.map(color::clamped)),
            b"ks" => self.is_matte = read_color(words)? == [0.0; 3],
            b"ke" => {
                let emitted = read_color(words)?;
                material.emissive_strength = emitted.into_iter().fold(1.0, f32::max);
                material.emissive = emitted.map(|channel| channel / material.emissive_strength);
            }
            b"tr" if self.has_opacity => {}
            b"d" | b"tr" => {
                let value = unit()?;
                // MeshLab and photogrammetry programs write `Tr 1` for opaque; nobody means an invisible surface.
                material.base_color[3] = if keyword == b"d" || value == 1.0 { value } else { 1.0 - value };
                material.alpha_mode = if material.base_color[3] < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
            }
            b"ns" => self.shininess = Some(read_number(words)?),
            // Many exporters write 1 when they have no value, which would remove all reflection.
            b"ni" => material.ior = Some(read_number(words)?).filter(|&ior| ior > 1.0).unwrap_or(material.ior),
            b"pr" => self.roughness = Some(unit()?),
            b"pm" => material.metallic = unit()?,
            b"pc" => material.clearcoat = unit()?,
            b"pcr" => material.clearcoat_roughness = unit()?,
            _ => {}
        }
        Ok(())
    }

    fn finish(self, name: &[u8]) -> SourceMaterial {
        // The roughness whose highlight is as wide as Blinn-Phong's with this exponent.
        let from_shininess =
            self.shininess.filter(|_| !self.is_matte).map(|exponent| (2.0 / (exponent + 2.0)).sqrt().sqrt());
        let roughness = self.roughness.or(from_shininess).unwrap_or(1.0);
        let mut material = SourceMaterial { name: String::from_utf8_lossy(name).into(), roughness, ..self.material };
        self.maps.apply(&mut material);
        material
    }
}

fn read_number(mut words: Words) -> Result<f32> {
    Ok(to_factor(words.finite_number()?))
}

/// Three numbers, or one for a grey.
fn read_color(mut words: Words) -> Result<[f32; 3]> {
    let red = words.finite_number()?;
    let rgb = if words.has_more() { [red, words.finite_number()?, words.finite_number()?] } else { [red; 3] };
    Ok(rgb.map(to_factor))
}

fn to_factor(number: f64) -> f32 {
    number.clamp(0.0, 1e9) as f32
}
