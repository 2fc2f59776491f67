//! The materials that the town's meshes are made of, before their [finishes](super::finish).

use vgeo_format::Material;

#[derive(Clone, Copy)]
pub(super) struct MaterialSpec {
    name: &'static str,
    /// Linear.
    color: [f32; 3],
    double_sided: bool,
    metallic: f32,
    roughness: f32,
}

pub(super) const LIMESTONE: MaterialSpec = dielectric("limestone", [0.86, 0.76, 0.6], 0.8);
pub(super) const MARBLE: MaterialSpec = dielectric("marble", [0.9, 0.88, 0.83], 0.38);
pub(super) const ROSE_MARBLE: MaterialSpec = dielectric("rose marble", [0.78, 0.5, 0.4], 0.3);
pub(super) const TERRACOTTA: MaterialSpec = dielectric("terracotta", [0.62, 0.25, 0.12], 0.7);
pub(super) const BRONZE: MaterialSpec =
    MaterialSpec { metallic: 1.0, ..dielectric("gilt bronze", [0.9, 0.6, 0.16], 0.32) };
pub(super) const ROCK: MaterialSpec = dielectric("rock", [0.42, 0.39, 0.34], 0.9);
pub(super) const PAINTED: MaterialSpec = dielectric("painted", [0.9; 3], 0.9);
pub(super) const FOLIAGE: MaterialSpec = MaterialSpec { double_sided: true, ..dielectric("foliage", [1.0; 3], 0.7) };

const fn dielectric(name: &'static str, color: [f32; 3], roughness: f32) -> MaterialSpec {
    MaterialSpec { name, color, double_sided: false, metallic: 0.0, roughness }
}

impl MaterialSpec {
    pub fn material(self) -> Material {
        let Self { name, color: [red, green, blue], double_sided, metallic, roughness } = self;
        let base_color = [red, green, blue, 1.0];
        Material { name: name.into(), base_color, double_sided, metallic, roughness, ..Material::default() }
    }
}
