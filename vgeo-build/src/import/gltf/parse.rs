//! Parses a glTF or GLB file's JSON, and checks that its version and required extensions are supported.

use std::{ops::Range, path::Path};

use super::{
    buffers::is_data_uri,
    json::{Asset, Document, Requirements},
};
use crate::import::{
    error::{ImportError, MAX_NAME_BYTES, Result, check_limit, malformed, require},
    file,
};

/// Name prefixes of the extensions that are supported, or that do not affect geometry.
const KNOWN_EXTENSIONS: &[&str] = &[
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "EXT_mesh_gpu_instancing",
    "KHR_node_",
    "KHR_materials_",
    "EXT_materials_",
    "ADOBE_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "MSFT_packing_",
    "KHR_techniques_",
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

/// Returns the JSON document and, for a GLB, the byte range of its binary chunk.
pub(super) fn parse(path: &Path) -> Result<(Document, Option<Range<u64>>)> {
    let bytes = file::read(path)?;
    let (text, binary_chunk) = if bytes.starts_with(b"glTF") { split_glb(&bytes)? } else { (0..bytes.len(), None) };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[text]);
    // Some writers pad a GLB's JSON with zeros.
    let text = text.trim_end_matches(char::is_control);
    let document: Document = serde_json::from_str(text).or_else(|error| {
        // An unsupported version or extension may change any key's type. If that is the cause, report it instead.
        if let Ok(Requirements { asset, extensions_required }) = serde_json::from_str(text) {
            check_requirements(&asset, &extensions_required)?;
        }
        Err(malformed!("not readable as glTF 2.0: {error}"))
    })?;
    check_requirements(&document.asset, &document.extensions_required)?;
    check_names(&document)?;
    Ok((document, binary_chunk))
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
    match extensions.iter().find(|name| !KNOWN_EXTENSIONS.iter().any(|known| name.starts_with(known))) {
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
        .chain(document.materials.iter().flat_map(|material| &material.name))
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
    require!(declared <= length, "the file is cut short: its header counts {declared} bytes, and it has {length}");
    let end = word(12)
        .map(|length| (length as usize).saturating_add(20))
        .filter(|&end| end <= length)
        .ok_or_else(cut_short)?;
    require!(&bytes[16..20] == b"JSON", "its first chunk is not JSON");
    let binary_length = word(end).filter(|_| word(end + 4) == Some(u32::from_le_bytes(*b"BIN\0")));
    let start = end as u64 + 8;
    Ok((20..end, binary_length.map(|binary| start..(start + u64::from(binary)).min(length as u64))))
}
