//! The `map_` statements of a material library, and how they become glTF's textures.

use std::{collections::BTreeMap, path::Path};

use vgeo_format::{AlphaMode, Sampling, TextureBinding, TextureRole, Wrap};

use crate::{
    import::{image_finder::ImageFinder, text::Words},
    plan::{Channel, Image, SourceMaterial},
};

/// The maps that a material's `images` lists.
const LISTED_KEYS: [&str; 5] = ["base_color", "emissive", "alpha", "normal", "bump"];

/// The images of one material, by what they are for.
#[derive(Default)]
pub(super) struct Maps(BTreeMap<&'static str, Map>);

struct Map {
    image: Image,
    options: Options,
}

#[derive(Clone, Copy)]
struct Options {
    sampling: Sampling,
    /// `-bm`, the strength of a bump or normal map.
    strength: f32,
}

impl Maps {
    /// Reads a statement of the library at `library`, if it is a map. `keyword` is in lower case.
    pub fn read(
        &mut self,
        keyword: &[u8],
        words: Words,
        material: &mut SourceMaterial,
        library: &Path,
        finder: &mut ImageFinder,
    ) {
        let key = match keyword {
            b"map_kd" => "base_color",
            b"map_ke" => "emissive",
            b"map_d" => "alpha",
            b"map_pr" => "roughness",
            b"map_pm" => "metallic",
            b"norm" | b"map_norm" | b"map_kn" => "normal",
            b"map_bump" | b"bump" => "bump",
            b"map_ks" | b"map_ns" => "highlight",
            _ => return,
        };
        let (options, name) = read_options(words);
        if !name.is_empty() {
            if LISTED_KEYS.contains(&key) {
                material.images.insert(key.into(), String::from_utf8_lossy(name).into());
            }
            let image = finder.find(library, name);
            self.0.insert(key, Map { image: finder.set_starting_with(&image).unwrap_or(image), options });
        }
    }

    /// Whether there is a map for Phong's highlight. Those are not converted.
    pub fn has_highlight_map(&self) -> bool {
        self.0.contains_key("highlight")
    }

    /// Gives `material` its textures, and the factors that go with them.
    pub fn apply(&self, material: &mut SourceMaterial) {
        let [color, alpha, emissive, roughness, metallic] =
            ["base_color", "alpha", "emissive", "roughness", "metallic"].map(|key| self.0.get(key));
        let normal = self.0.get("normal").or(self.0.get("bump"));
        let is_found = |map: Option<&Map>| map.is_some_and(|map| !map.image.is_missing());

        // Exporters write a grey or black `Kd` as a stand-in for the image, not as a factor. Without the image a grey
        // one is still the best guess.
        if is_found(color) || (color.is_some() && material.base_color[..3] == [0.0; 3]) {
            material.base_color[..3].fill(1.0);
        }
        if is_found(alpha) {
            material.alpha_mode = AlphaMode::Blend;
        }
        if is_found(emissive) && material.emissive == [0.0; 3] {
            material.emissive = [1.0; 3];
        }
        if is_found(roughness) {
            material.roughness = 1.0;
        }
        if is_found(metallic) {
            material.metallic = 1.0;
        }
        material.normal_scale = normal.map_or(1.0, |map| map.options.strength);

        let from = |map: Option<&Map>, channel| map.map(|map| (map.image.clone(), channel));
        let whole = |map: Option<&Map>| map.map(|map| map.image.clone());
        // An image that is both the colour and the opacity has that in its alpha.
        let base_color = if alpha.is_none() || whole(alpha) == whole(color) {
            whole(color)
        } else {
            let [red, green, blue] = [Channel::Red, Channel::Green, Channel::Blue].map(|channel| from(color, channel));
            Image::packed([red, green, blue, from(alpha, Channel::Opacity)])
        };
        let metallic_roughness =
            Image::packed([None, from(roughness, Channel::Green), from(metallic, Channel::Blue), None]);
        for (role, image, map) in [
            (TextureRole::BaseColor, base_color, color.or(alpha)),
            (TextureRole::MetallicRoughness, metallic_roughness, roughness.or(metallic)),
            (TextureRole::Emissive, whole(emissive), emissive),
            (TextureRole::Normal, whole(normal), normal),
        ] {
            if let Some((texture, map)) = image.zip(map) {
                material.textures.insert(role, TextureBinding { texture, sampling: map.options.sampling });
            }
        }
    }
}

/// Reads options such as `-s 1 1 1` and `-clamp on`, and returns them with the image's name, which may contain spaces.
fn read_options(mut words: Words<'_>) -> (Options, &[u8]) {
    let mut options = Options { sampling: Sampling::default(), strength: 1.0 };
    let (mut offset, mut scale) = ([0.0; 2], [1.0; 2]);
    loop {
        let mut ahead = words;
        let option = ahead.next().unwrap_or_default().to_ascii_lowercase();
        // A last word is the name, even if it starts with a dash or is a number.
        if !option.starts_with(b"-") || !ahead.has_more() {
            break;
        }
        words = ahead;
        let mut numbers = Vec::new();
        while let Some(number) = ahead.finite_number().ok().filter(|_| ahead.has_more()) {
            numbers.push(number.clamp(-1e6, 1e6) as f32);
            words = ahead;
        }
        let word = if numbers.is_empty() { words.next().unwrap_or_default() } else { b"" };
        match &option[..] {
            b"-o" => offset.iter_mut().zip(numbers).for_each(|(value, number)| *value = number),
            b"-s" => scale.iter_mut().zip(numbers).for_each(|(value, number)| *value = number),
            b"-bm" => options.strength = numbers.first().copied().unwrap_or(1.0),
            b"-clamp" if word.eq_ignore_ascii_case(b"on") => options.sampling.wrap = [Wrap::Clamp; 2],
            _ => {}
        }
    }
    // The options are for a v that runs up, and the mesh's has been flipped.
    options.sampling.transform = [scale[0], 0.0, 0.0, scale[1], offset[0], 1.0 - scale[1] - offset[1]];
    (options, words.0.trim_ascii())
}
