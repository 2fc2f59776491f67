//! The host's camera and its mip-mapped textures, in one bind group. This is plain wgpu.

use glam::{Mat4, UVec2, Vec3};
use wgpu::util::DeviceExt;

use super::host::{COLOR_FORMAT, Host, texture_descriptor};

/// Declares the bind group as group 0.
pub const WGSL: &str = include_str!("materials.wgsl");

const LEVELS: u32 = 7;
const SIDE: u32 = 1 << (LEVELS - 1);
/// For each material: its two sRGB colours, and their mean in linear light.
const CHECKERS: [[[u8; 4]; 3]; 3] = [
    [[235, 90, 60, 255], [130, 30, 25, 255], [192, 68, 46, 255]],
    [[110, 215, 80, 255], [30, 115, 40, 255], [82, 175, 64, 255]],
    [[120, 150, 220, 255], [70, 95, 170, 255], [99, 126, 197, 255]],
];

pub struct Materials {
    pub layout: wgpu::BindGroupLayout,
    pub group: wgpu::BindGroup,
}

/// A layer for each material, of two squares by two.
fn checkers(host: &Host) -> wgpu::TextureView {
    let mut texels = Vec::new();
    for [light, dark, mean] in CHECKERS {
        for side in (1..LEVELS).rev().map(|level| 1 << level) {
            let is_light = |texel: u32| (texel % side < side / 2) == (texel / side < side / 2);
            texels.extend((0..side * side).flat_map(|texel| if is_light(texel) { light } else { dark }));
        }
        texels.extend(mean);
    }
    let mut descriptor = texture_descriptor(UVec2::splat(SIDE), COLOR_FORMAT, wgpu::TextureUsages::TEXTURE_BINDING);
    (descriptor.mip_level_count, descriptor.size.depth_or_array_layers) = (LEVELS, CHECKERS.len() as u32);
    let texture = host.device.create_texture_with_data(&host.queue, &descriptor, Default::default(), &texels);
    texture.create_view(&Default::default())
}

impl Materials {
    pub fn new(host: &Host, clip_from_eye: Mat4, eye: Vec3) -> Self {
        let camera = host.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: &[bytemuck::bytes_of(&clip_from_eye), bytemuck::bytes_of(&eye.extend(0.0))].concat(),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let textures = checkers(host);
        let sampler = host.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });

        let uniform = wgpu::BufferBindingType::Uniform;
        let types = [
            wgpu::BindingType::Buffer { ty: uniform, has_dynamic_offset: false, min_binding_size: None },
            wgpu::BindingType::Texture {
                sample_type: Default::default(),
                view_dimension: wgpu::TextureViewDimension::D2Array,
                multisampled: false,
            },
            wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        ];
        let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries = &(0..).zip(types).map(entry).collect::<Vec<_>>();
        let layout = host.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });

        let resources = [
            camera.as_entire_binding(),
            wgpu::BindingResource::TextureView(&textures),
            wgpu::BindingResource::Sampler(&sampler),
        ];
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries = &(0..).zip(resources).map(entry).collect::<Vec<_>>();
        let group = host.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries });
        Self { layout, group }
    }
}
