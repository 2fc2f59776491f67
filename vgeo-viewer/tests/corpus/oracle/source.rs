//! A glTF file's triangles in the world, and their colour at any point.

use std::{collections::HashMap, fs, path::Path, rc::Rc};

use glam::{DMat4, DVec2, DVec3, DVec4, Mat4, Vec2, Vec3, Vec4};
use gltf::{Gltf, material::AlphaMode, mesh::Mode};
use image::DynamicImage;

use super::texture::Texture;

/// Which of a material's colours is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    BaseColor,
    /// With every surface solid.
    Emission,
}

struct Primitive {
    positions: Vec<DVec3>,
    /// Empty if it has none.
    colors: Vec<DVec4>,
    /// With the UVs of the set that it uses.
    texture: Option<(Texture, Vec<DVec2>)>,
    factor: DVec4,
    alpha_mode: AlphaMode,
    alpha_cutoff: f64,
    double_sided: bool,
}

#[derive(Default)]
pub struct Source {
    primitives: Vec<Primitive>,
    /// A primitive, and three of its vertices, counter-clockwise from the front.
    faces: Vec<(usize, [usize; 3])>,
}

/// The files that a glTF file names. An image is decoded when it is first needed.
struct Files<'a> {
    folder: &'a Path,
    buffers: Vec<Vec<u8>>,
    images: HashMap<usize, Rc<DynamicImage>>,
}

impl Files<'_> {
    fn image(&mut self, image: gltf::Image) -> Rc<DynamicImage> {
        let gltf::image::Source::Uri { uri, .. } = image.source() else { panic!("an image must be a file") };
        let decode = || Rc::new(image::open(self.folder.join(uri)).unwrap());
        self.images.entry(image.index()).or_insert_with(decode).clone()
    }
}

impl Source {
    pub fn read(path: &Path, slot: Slot) -> Self {
        // Validation would refuse required extensions that do not affect these colours.
        let gltf = Gltf::from_slice_without_validation(&fs::read(path).unwrap()).unwrap();
        let folder = path.parent().unwrap();
        let read = |buffer: gltf::Buffer| match buffer.source() {
            gltf::buffer::Source::Uri(uri) => fs::read(folder.join(uri)).unwrap(),
            gltf::buffer::Source::Bin => gltf.blob.clone().unwrap(),
        };
        let mut files = Files { folder, buffers: gltf.buffers().map(read).collect(), images: HashMap::new() };
        let scene = gltf.default_scene().or_else(|| gltf.scenes().next()).unwrap();
        let mut nodes: Vec<_> = scene.nodes().map(|node| (node, DMat4::IDENTITY)).collect();
        let mut source = Self::default();
        while let Some((node, world_from_parent)) = nodes.pop() {
            let world_from_node = world_from_parent * Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
                source.add(&primitive, world_from_node, slot, &mut files);
            }
            nodes.extend(node.children().map(|child| (child, world_from_node)));
        }
        source
    }

    fn add(&mut self, primitive: &gltf::Primitive, world_from_node: DMat4, slot: Slot, files: &mut Files) {
        assert_eq!(primitive.mode(), Mode::Triangles);
        let material = primitive.material();
        let model = material.pbr_metallic_roughness();
        let (factor, texture, alpha_mode) = match slot {
            Slot::BaseColor => (model.base_color_factor().into(), model.base_color_texture(), material.alpha_mode()),
            Slot::Emission => {
                (Vec3::from(material.emissive_factor()).extend(1.0), material.emissive_texture(), AlphaMode::Opaque)
            }
        };
        let texture = texture.map(|info| Texture::new(&info, files.image(info.texture().source())));
        let reader = primitive.reader(|buffer| Some(&files.buffers[buffer.index()]));
        let place = |position| world_from_node.transform_point3(Vec3::from(position).as_dvec3());
        let positions: Vec<_> = reader.read_positions().unwrap().map(place).collect();
        let colors = reader
            .read_colors(0)
            .filter(|_| slot == Slot::BaseColor)
            .into_iter()
            .flat_map(|colors| colors.into_rgba_f32());
        let with_uvs = |texture: Texture| {
            let uvs = reader.read_tex_coords(texture.uv_set).unwrap().into_f32();
            (texture, uvs.map(|uv| Vec2::from(uv).as_dvec2()).collect())
        };

        let indices: Vec<_> = match reader.read_indices() {
            Some(indices) => indices.into_u32().map(|index| index as usize).collect(),
            None => (0..positions.len()).collect(),
        };
        let is_mirrored = world_from_node.determinant() < 0.0;
        for &[a, b, c] in indices.as_chunks().0 {
            self.faces.push((self.primitives.len(), if is_mirrored { [a, c, b] } else { [a, b, c] }));
        }
        self.primitives.push(Primitive {
            positions,
            colors: colors.map(|color| Vec4::from(color).as_dvec4()).collect(),
            texture: texture.map(with_uvs),
            factor: factor.as_dvec4(),
            alpha_mode,
            alpha_cutoff: material.alpha_cutoff().unwrap_or(0.5).into(),
            double_sided: material.double_sided(),
        });
    }

    pub fn triangles(&self) -> impl Iterator<Item = [DVec3; 3]> {
        self.faces.iter().map(|&(primitive, [a, b, c])| {
            let positions = &self.primitives[primitive].positions;
            [positions[a], positions[b], positions[c]]
        })
    }

    pub fn bounds(&self) -> [DVec3; 2] {
        let positions = self.primitives.iter().flat_map(|primitive| &primitive.positions);
        positions.fold([DVec3::MAX, DVec3::MIN], |[min, max], &position| [min.min(position), max.max(position)])
    }

    /// The linear, premultiplied colour at a point of a triangle.
    pub fn color(&self, triangle: usize, point: DVec3, is_front: bool) -> DVec4 {
        let (primitive, [a, b, c]) = self.faces[triangle];
        let primitive = &self.primitives[primitive];
        if !is_front && !primitive.double_sided {
            return DVec4::ZERO;
        }
        let [to_a, to_b, to_c] = [a, b, c].map(|vertex| primitive.positions[vertex] - point);
        let areas = DVec3::new(to_b.cross(to_c).length(), to_c.cross(to_a).length(), to_a.cross(to_b).length());
        let weights = areas / areas.element_sum();

        let mut color = primitive.factor;
        if let colors @ [_, ..] = &primitive.colors[..] {
            color *= colors[a] * weights.x + colors[b] * weights.y + colors[c] * weights.z;
        }
        if let Some((texture, uvs)) = &primitive.texture {
            color *= texture.sample(uvs[a] * weights.x + uvs[b] * weights.y + uvs[c] * weights.z);
        }
        let alpha = match primitive.alpha_mode {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask => f64::from(color.w >= primitive.alpha_cutoff),
            AlphaMode::Blend => color.w,
        };
        color.with_w(1.0) * alpha
    }
}
