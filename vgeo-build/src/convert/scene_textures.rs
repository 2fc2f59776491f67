//! Gathers the textures of build reports into a manifest's table, with each file listed once.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::Read,
    path::Path,
};

use rayon::prelude::*;
use vgeo_format::{
    ContentId, FormatError, Material, Texture, TextureRole,
    texture::{MAX_TEXTURE_HEAD_BYTES, TextureHead},
};

use super::{error::ConvertError, report::Report};
use crate::plan::{Failure, PartError};

#[derive(Default)]
pub(super) struct SceneTextures {
    /// By conversion, and by the number that its materials use. Files are relative to the manifest's folder.
    reported: BTreeMap<(ContentId, u32), Texture>,
    used: Vec<Texture>,
    indices: HashMap<ContentId, u32>,
}

impl SceneTextures {
    /// Adds the textures of the report at `path`. `prefix` leads from the manifest's folder to the report's.
    pub fn add_report(&mut self, path: &Path, report: &Report, prefix: &str) -> Result<(), ConvertError> {
        for texture in &report.textures {
            let entry = Texture { file: format!("{prefix}{}", texture.entry.file), ..texture.entry.clone() };
            let known = self.reported.entry((report.conversion, texture.index)).or_insert(entry);
            if known.content_id != texture.entry.content_id {
                let cause = format!("another report has a different build of {:?}; one is stale", texture.entry.name);
                return Err(ConvertError::no_scene(path, cause));
            }
        }
        Ok(())
    }

    /// A reported material with the manifest's texture indices. It loses the textures that failed to convert.
    pub fn bind(&mut self, conversion: ContentId, reported: &Material) -> Material {
        let mut material = reported.clone().map_textures(|_, number| {
            let texture = self.reported.get(&(conversion, number))?;
            let index = *self.indices.entry(texture.content_id).or_insert_with(|| {
                self.used.push(texture.clone());
                self.used.len() as u32 - 1
            });
            // An image whose alpha is only 0 or 255 gives the same file as a mask and for blending.
            self.used[index as usize].coverage_mips |= texture.coverage_mips;
            Some(index)
        });
        // Unlit and without its picture, it would be a blank silhouette.
        let has_picture = |material: &Material| material.textures.contains_key(&TextureRole::BaseColor);
        material.unlit &= has_picture(&material) == has_picture(reported);
        material
    }

    /// The textures that [`bind`](Self::bind) has used, after checking each one's head in its file.
    pub fn into_checked(self, folder: &Path) -> Result<Vec<Texture>, ConvertError> {
        let fault = |texture: &Texture| {
            let path = folder.join(&texture.file);
            let cause = check_head(&path, texture).err()?;
            Some(Failure::new(format_args!("{} (image {:?})", path.display(), texture.name), cause))
        };
        let faults: Vec<Failure> = self.used.par_iter().filter_map(fault).collect();
        if faults.is_empty() { Ok(self.used) } else { Err(ConvertError::NoScene(faults)) }
    }
}

fn check_head(path: &Path, reported: &Texture) -> Result<(), PartError> {
    if !path.is_file() && path.try_exists().is_ok() {
        return Err("missing; the conversion is unfinished, or was not copied whole".into());
    }
    let file = File::open(path)?;
    let mut start = Vec::new();
    (&file).take(reported.head_length.min(MAX_TEXTURE_HEAD_BYTES).into()).read_to_end(&mut start)?;
    let (head, found) = (TextureHead::parse(&start)?, file.metadata()?.len());
    if head.content_id != reported.content_id {
        return Err(format!("replaced since the report was written: its id is now {}", head.content_id).into());
    }
    if found < head.length {
        return Err(FormatError::Truncated { expected: head.length, found }.into());
    }
    Ok(())
}
