//! Parses a glTF or GLB file's JSON, and checks that its version and required extensions are supported.

use std::ops::Range;

use super::{
    buffers::is_data_uri,
    json::{Asset, Document, Requirements},
    non_finite,
};
use crate::import::{
    error::{ImportError, MAX_NAME_BYTES, Result, check_limit, malformed, require},
    file::SourceFile,
};

/// Name prefixes of the extensions that are supported, or that do not affect geometry.
const KNOWN_EXTENSIONS: &[&str] = &[
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "EXT_mesh_gpu_instancing",
    "CESIUM_RTC",
    "KHR_node_",
    "KHR_materials_",
    "EXT_materials_",
    "ADOBE_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "MSFT_packing_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_audio",
    "KHR_interactivity",
    "KHR_physics_",
    "KHR_xmp",
    "EXT_mesh_features",
    "EXT_instance_features",
    "EXT_structural_metadata",
];

/// Any vendor's extension whose name goes on with one of these concerns only shading, so the geometry is right without it.
const SHADING_TOPICS: [&str; 7] = ["technique", "shader", "blend", "material", "texture", "light", "primitive_outline"];

/// Returns the JSON document and, for a GLB, the byte range of its binary chunk.
pub(super) fn parse(file: &SourceFile, notes: &mut Vec<String>) -> Result<(Document, Option<Range<u64>>)> {
    let bytes = file.read()?;
    let (text, binary_chunk) = if bytes.starts_with(b"glTF") { split_glb(&bytes)? } else { (0..bytes.len(), None) };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[text]);
    // Some writers pad a GLB's JSON with zeros.
    let text = text.trim_end_matches(|letter| letter <= ' ');
    // Few files have a bare NaN, so look for one only after an error.
    let (document, extra_bytes) = read_json(text)
        .or_else(|error| non_finite::replace_with_null(text).map_or(Err(error), |text| read_json(&text)))?;
    check_requirements(&document.asset, &document.extensions_required)?;
    check_names(&document)?;
    if extra_bytes > 0 {
        notes.push(format!("extra bytes after the JSON ignored: {extra_bytes}"));
    }
    let unknown = document.extensions_required.iter().filter(|name| !is_known(name));
    notes.extend(unknown.map(|name| format!("{} is ignored", name.escape_debug())));
    Ok((document, binary_chunk))
}

/// Returns the document, and how many bytes follow it.
fn read_json(text: &str) -> Result<(Document, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Document>();
    match values.next().ok_or_else(|| malformed!("not a glTF file: it has no JSON"))? {
        Ok(document) => Ok((document, text.len() - values.byte_offset())),
        Err(error) => {
            // An unsupported version or extension may change any key's type. If that is the cause, report it instead.
            if let Ok(Requirements { asset, extensions_required }) = serde_json::from_str(text) {
                check_requirements(&asset, &extensions_required)?;
            }
            Err(malformed!("not readable as glTF 2.0: {error}"))
        }
    }
}

fn is_known(extension: &str) -> bool {
    KNOWN_EXTENSIONS.iter().any(|known| extension.starts_with(known))
}

fn concerns_only_shading(extension: &str) -> bool {
    extension.split_once('_').is_some_and(|(_, rest)| SHADING_TOPICS.iter().any(|topic| rest.starts_with(topic)))
}

fn check_requirements(asset: &Asset, extensions: &[String]) -> Result<()> {
    require!(!asset.version.is_empty(), "not a glTF file: it has no asset version");
    if asset.version.split('.').next() != Some("2") {
        return Err(other_version(asset.version.escape_debug()));
    }
    let is_met = |least: &&str| matches!(least.split_once('.'), Some(("0" | "1", _) | ("2", "0")));
    if let Some(least) = asset.min_version.as_deref().filter(|least| !is_met(least)) {
        let least = least.escape_debug();
        return Err(ImportError::Unsupported(format!("it needs a reader of glTF {least}, and vgeo reads 2.0")));
    }
    match extensions.iter().find(|name| !is_known(name) && !concerns_only_shading(name)) {
        Some(name) => {
            Err(ImportError::Unsupported(format!("it requires the extension {name:?}, which vgeo does not read")))
        }
        None => Ok(()),
    }
}

fn other_version(version: impl std::fmt::Display) -> ImportError {
    ImportError::Unsupported(format!("it is glTF version {version}, and vgeo reads version 2"))
}

/// Limits the length of names, because each is copied for every primitive or instance that uses it.
fn check_names(document: &Document) -> Result<()> {
    let names = (document.nodes.iter().flat_map(|node| &node.name))
        .chain(document.meshes.iter().flat_map(|mesh| &mesh.name))
        .chain(document.materials.iter().flatten().flat_map(|material| &material.name))
        .chain(document.images.iter().flat_map(|image| &image.uri).filter(|uri| !is_data_uri(uri)));
    check_limit("bytes of one name", names.map(|name| name.len() as u64).max().unwrap_or(0), MAX_NAME_BYTES)
}

fn split_glb(bytes: &[u8]) -> Result<(Range<usize>, Option<Range<u64>>)> {
    let word = |at: usize| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word));
    let cut_short = || malformed!("the file is cut short");
    match word(4).ok_or_else(cut_short)? {
        2 => {}
        other => return Err(other_version(other)),
    }
    let (declared, length) = (word(8).ok_or_else(cut_short)? as usize, bytes.len());
    // Some writers count the last chunk's padding, and do not write it.
    require!(declared <= length + 3, "the file is cut short: its header counts {declared} bytes, and it has {length}");
    let end = word(12)
        .map(|length| (length as usize).saturating_add(20))
        .filter(|&end| end <= length)
        .ok_or_else(cut_short)?;
    require!(&bytes[16..20] == b"JSON", "its first chunk is not JSON");
    // Others write the JSON's padding, and do not count it.
    let binary_header = (end..=end + 3).find(|&at| word(at + 4) == Some(u32::from_le_bytes(*b"BIN\0")));
    let binary_chunk = binary_header.and_then(|at| {
        let start = at as u64 + 8;
        Some(start..(start + u64::from(word(at)?)).min(length as u64))
    });
    Ok((20..end, binary_chunk))
}
