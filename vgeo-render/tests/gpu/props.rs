//! Meshes with materials and images, and what a ray cast through their masks and blended surfaces gives.

use vgeo_build::Mesh;
use vgeo_render::{
    format::{AlphaMode, MaterialOf, TextureRole},
    glam::*,
    *,
};

use crate::{
    image::{Image, encoded, linear},
    oracle::{Seen, World},
    stage::{Model, Stage, pixels},
};

/// A material whose textures are source images.
pub type SourceMaterial<'a> = MaterialOf<&'a Image>;

/// What is behind everything under [`plain_look`].
pub const BACKGROUND: Vec3 = vec3(0.1, 0.2, 0.4);

pub fn plain_look() -> Look {
    Look { background: Background::Color(BACKGROUND), ..Look::default() }
}

/// Double-sided.
pub fn unlit(alpha_mode: AlphaMode, base_color: [f32; 4], image: Option<&Image>) -> SourceMaterial<'_> {
    let textures = image.map(|image| (TextureRole::BaseColor, image.into())).into_iter().collect();
    MaterialOf { alpha_mode, base_color, textures, unlit: true, double_sided: true, ..Default::default() }
}

/// A square from −1 to 1 that faces +Z, of `cells` quads on a side, with UVs from 0 to 1. Its inner vertices are uneven, so
/// that simplifying it is never free.
pub fn card(cells: u32) -> Mesh {
    let mut mesh = Mesh::default();
    for corner in pixels(UVec2::splat(cells + 1)) {
        let uv = corner.as_vec2() / cells as f32;
        let is_raised = corner.x % 2 == 1 && corner.y % 2 == 1 && cells > 1;
        mesh.positions.push([2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, f32::from(is_raised) * 0.25 / cells as f32]);
        mesh.uvs.push(uv.into());
    }
    for cell in pixels(UVec2::splat(cells)) {
        let [a, b, c, d] = [0, cells + 1, cells + 2, 1].map(|step| cell.y * (cells + 1) + cell.x + step);
        mesh.triangles.extend([[a, b, c], [a, c, d]]);
    }
    mesh
}

/// Scales, turns by a vector of axis times angle, and moves.
pub fn posed(scale: f64, turn: DVec3, to: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(DVec3::splat(scale), DQuat::from_scaled_axis(turn), to)
}

/// A view along −Z from `distance`, of the finest level.
pub fn front_view(distance: f64, size: UVec2) -> View {
    View { tau: 1e-3, ..View::look_at(distance * DVec3::Z, DVec3::ZERO, 50.0, size) }
}

/// The same with parallel rays, which shows `height` units from top to bottom.
pub fn flat_view(height: f64, size: UVec2) -> View {
    View { projection: Projection::Orthographic { height, near: 0.0, far: 20.0 }, ..front_view(10.0, size) }
}

/// The same straight down, from `altitude`.
pub fn view_from_above(altitude: f64, height: f64, size: UVec2) -> View {
    let looking_down = View::look_at(altitude * DVec3::Y, DVec3::ZERO, 50.0, size);
    View { eye: looking_down.eye, rotation: looking_down.rotation, ..flat_view(height, size) }
}

/// One placed mesh, with a material for each of its slots.
pub struct Prop<'a> {
    pub mesh: Mesh,
    pub materials: Vec<SourceMaterial<'a>>,
    pub world_from_object: DAffine3,
}

impl<'a> Prop<'a> {
    /// A card of two triangles.
    pub fn quad(material: SourceMaterial<'a>, world_from_object: DAffine3) -> Self {
        Self { mesh: card(1), materials: vec![material], world_from_object }
    }
}

impl Stage {
    /// Adds its images too.
    fn add_material(&mut self, material: &SourceMaterial, id: u32) -> MaterialId {
        let material = material.clone().map_textures(|_, image| Some(image.add_to(self.scene())));
        self.scene().add_material(material, id).unwrap()
    }

    /// Each material has its slot as its id.
    pub fn add_prop_geometry(&mut self, prop: &Prop) -> GeometryId {
        let materials: Vec<_> =
            (0..).zip(&prop.materials).map(|(slot, material)| self.add_material(material, slot)).collect();
        self.scene().add_geometry_with_materials(Model::new(prop.mesh.clone()).source(), &materials).unwrap()
    }

    /// Prop `i` has the user id `i`.
    pub fn place_props(&mut self, props: &[Prop]) -> Vec<InstanceId> {
        let place = |(user_id, prop): (u32, &Prop)| {
            let geometry = self.add_prop_geometry(prop);
            self.scene().add_instance(geometry, prop.world_from_object, user_id).unwrap()
        };
        (0..).zip(props).map(place).collect()
    }

    /// On a device with all that the runtime would like, under [`plain_look`].
    pub fn with_props(props: &[Prop]) -> Self {
        let mut stage = Self { look: Some(plain_look()), ..Self::new() };
        stage.place_props(props);
        stage
    }
}

/// Where a ray meets a prop, outside its mask's holes.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub seen: Seen<'a>,
    /// The base colour. Its alpha is 1 unless the material is blended.
    pub color: DVec4,
}

/// Composites colours with straight alpha, nearest first, over an opaque one.
pub fn composite(colors: impl DoubleEndedIterator<Item = DVec4>, behind: DVec3) -> DVec3 {
    colors.rfold(behind, |behind, color| behind.lerp(color.xyz(), color.w))
}

pub struct RayCaster<'a> {
    props: &'a [Prop<'a>],
    world: World<'a>,
}

impl<'a> RayCaster<'a> {
    pub fn new(props: &'a [Prop<'a>]) -> Self {
        Self { props, world: World::new(props.iter().map(|prop| (&prop.mesh, prop.world_from_object))) }
    }

    fn material(&self, seen: &Seen) -> &'a SourceMaterial<'a> {
        &self.props[seen.instance].materials[usize::from(seen.slot())]
    }

    /// The material's texture for a role; white if it has none.
    pub fn texture(&self, seen: &Seen, role: TextureRole) -> DVec4 {
        let Some(binding) = self.material(seen).textures.get(&role) else { return DVec4::ONE };
        let uvs = if binding.sampling.uv_set == 0 { &seen.mesh.uvs } else { &seen.mesh.second_uvs };
        let uv = seen.interpolate(|vertex| Vec2::from(uvs[vertex]).as_dvec2());
        binding.texture.sample(&binding.sampling, uv)
    }

    fn base_color(&self, seen: &Seen) -> DVec4 {
        let material = self.material(seen);
        let vertex_color = seen.interpolate(|vertex| seen.mesh.colors.get(vertex).copied().map_or(DVec4::ONE, linear));
        let color =
            Vec4::from(material.base_color).as_dvec4() * vertex_color * self.texture(seen, TextureRole::BaseColor);
        color.with_w(match material.alpha_mode {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask => f64::from(color.w >= f64::from(material.alpha_cutoff)),
            AlphaMode::Blend => color.w,
        })
    }

    /// A pixel's fragments, from the nearest to the first opaque one.
    pub fn fragments(&self, view: &View, pixel: UVec2) -> Vec<Fragment<'a>> {
        let mut fragments = Vec::new();
        self.world.first_that(view, pixel, |&seen| {
            let color = self.base_color(&seen);
            if color.w > 0.0 {
                fragments.push(Fragment { seen, color });
            }
            color.w > 0.999
        });
        fragments
    }

    /// A pixel's nearest opaque fragment.
    pub fn opaque(&self, view: &View, pixel: UVec2) -> Option<Fragment<'a>> {
        self.fragments(view, pixel).pop().filter(|fragment| fragment.color.w > 0.999)
    }

    /// As [`Stage::depth`].
    pub fn depth(&self, view: &View) -> Vec<f32> {
        pixels(view.size).map(|pixel| self.opaque(view, pixel).map_or(0.0, |hit| hit.seen.distance as f32)).collect()
    }

    /// A pixel's linear colour, if all materials are unlit.
    pub fn color(&self, view: &View, pixel: UVec2) -> DVec3 {
        composite(self.fragments(view, pixel).iter().map(|fragment| fragment.color), BACKGROUND.as_dvec3())
    }

    /// As [`Stage::picture`], if all materials are unlit.
    pub fn picture(&self, view: &View) -> Vec<[u8; 4]> {
        pixels(view.size).map(|pixel| encoded(self.color(view, pixel).extend(1.0))).collect()
    }
}
