//! A glTF's textures: their samplers, and their images in files, data URIs or buffer views.

use std::{collections::HashMap, path::Path, sync::Arc};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use vgeo_format::{Filter, Sampling, TextureBinding, Wrap};

use super::{
    buffers::{Buffers, is_data_uri},
    json::{self, Document, TextureUse, to_index},
};
use crate::{
    import::{error::MAX_NAME_BYTES, file::SourceFile, image_finder::ImageFinder},
    plan::{Content, Image},
};

/// Everything but a URI's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const NEAREST: u64 = 9728;
const NEAREST_MIPMAP_NEAREST: u64 = 9984;
const NEAREST_MIPMAP_LINEAR: u64 = 9986;
const CLAMP_TO_EDGE: u64 = 33071;
const MIRRORED_REPEAT: u64 = 33648;

pub(super) struct Textures<'a> {
    path: &'a Path,
    document: &'a Document,
    buffers: &'a Arc<Buffers>,
    finder: ImageFinder,
    /// Those that have been asked for, by index.
    images: HashMap<usize, Image>,
}

impl<'a> Textures<'a> {
    pub fn new(file: &'a SourceFile, document: &'a Document, buffers: &'a Arc<Buffers>) -> Self {
        Self { path: &file.path, document, buffers, finder: ImageFinder::new(file), images: HashMap::new() }
    }

    /// A texture's image and sampler. The UV set and transform are left at their defaults.
    pub fn binding(&mut self, texture_use: &TextureUse) -> TextureBinding<Image> {
        let texture = self.texture(texture_use);
        let images: Vec<Image> = texture.into_iter().flat_map(image_indices).map(|index| self.image(index)).collect();
        let image = images.iter().find(|image| !image.is_missing()).or(images.first()).cloned().unwrap_or_else(|| {
            let source = format!("{}: texture {}", self.path.display(), texture_use.index.unwrap_or_default());
            Image::new("", source, Content::Missing("there is no such texture, or it has no image".into()))
        });
        let sampler = texture.and_then(|texture| self.document.samplers.0.get(texture.sampler.0?.0 as usize));
        TextureBinding { texture: image, sampling: sampler.map(|sampler| sampling(&sampler.0)).unwrap_or_default() }
    }

    /// The URI of a texture's image. An embedded image gets a JSON pointer into the glTF file.
    pub fn uri(&self, texture_use: &TextureUse) -> Option<String> {
        let index = image_indices(self.texture(texture_use)?).next()?;
        let uri = self.document.images.get(index)?.uri.as_deref().filter(|uri| !is_data_uri(uri));
        let file_name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Some(uri.map_or_else(|| format!("{}#/images/{index}", utf8_percent_encode(&file_name, ESCAPED)), String::from))
    }

    fn texture(&self, texture_use: &TextureUse) -> Option<&'a json::Texture> {
        self.document.textures.get(to_index(texture_use.index?)?)
    }

    fn image(&mut self, index: usize) -> Image {
        if !self.images.contains_key(&index) {
            let image = self.find_image(index);
            self.images.insert(index, image);
        }
        self.images[&index].clone()
    }

    fn find_image(&mut self, index: usize) -> Image {
        let json = self.document.images.get(index);
        let content = match json.map(|image| (image.uri.clone(), image.buffer_view.0)) {
            Some((Some(uri), _)) if !is_data_uri(&uri) => return self.find_file(&uri),
            Some((Some(uri), _)) => {
                let read = move || Ok(data_url::DataUrl::process(&uri)?.decode_to_vec()?.0.into());
                Content::Encoded { read: Box::new(read), file: None }
            }
            Some((None, Some(view))) => {
                let buffers = self.buffers.clone();
                let read = move || Ok(buffers.read(view, 0..buffers.view(view)?.byte_length.0)?);
                Content::Encoded { read: Box::new(read), file: None }
            }
            _ => Content::Missing("there is no such image, or it has no data".into()),
        };
        // Exporters put the artist's whole path into the name, and the manifest is public.
        let name = json.and_then(|image| image.name.0.as_ref()?.rsplit(['/', '\\']).next());
        let name = name.filter(|name| (1..=MAX_NAME_BYTES).contains(&(name.len() as u64)));
        let name = name.map_or_else(|| format!("image {index}"), String::from);
        Image::new(name, format!("{}: image {index}", self.path.display()), content)
    }

    /// Many exporters do not escape a URI, so a `%` may be part of the file's name.
    fn find_file(&mut self, uri: &str) -> Image {
        let decoded = self.finder.find(self.path, &percent_decode_str(uri).collect::<Vec<u8>>());
        let literal = (decoded.is_missing() && uri.contains('%')).then(|| self.finder.find(self.path, uri.as_bytes()));
        literal.filter(|image| !image.is_missing()).unwrap_or(decoded)
    }
}

/// The images that a texture offers: first its PNG or JPEG, which the others are usually made from, and then those of
/// extensions such as `KHR_texture_basisu` and `EXT_texture_webp`.
fn image_indices(texture: &json::Texture) -> impl Iterator<Item = usize> {
    let of_extensions = texture.extensions.iter().rev().filter_map(|(_, extension)| extension["source"].as_f64());
    texture.source.into_iter().chain(of_extensions).filter_map(to_index)
}

fn sampling(sampler: &json::Sampler) -> Sampling {
    let wrap = |mode: json::Uint| match mode.0 {
        CLAMP_TO_EDGE => Wrap::Clamp,
        MIRRORED_REPEAT => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    let filter = |mode: json::Uint| match mode.0 {
        NEAREST | NEAREST_MIPMAP_NEAREST | NEAREST_MIPMAP_LINEAR => Filter::Nearest,
        _ => Filter::Linear,
    };
    Sampling {
        wrap: [sampler.wrap_s, sampler.wrap_t].map(wrap),
        mag_filter: filter(sampler.mag_filter),
        min_filter: filter(sampler.min_filter),
        ..Sampling::default()
    }
}
