//! An environment: a panorama that lights the scene, and the cube maps that are filtered from it.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec3};
use half::f16;
use vgeo_gpu::{Binding, Gpu, Use, shaders};
use wgpu::{TextureFormat, TextureUsages, TextureViewDimension};

use crate::Error;

const FORMAT: TextureFormat = TextureFormat::Rgba16Float;
/// A wider or higher panorama is halved until it is not.
const MAX_PANORAMA_SIDE: u32 = 4096;
/// The texels are scaled so that none is brighter, which keeps a sun within a half's range.
const MAX_TEXEL: f32 = 30_000.0;
const CUBE_SIDE: u32 = 256;
/// For each mip of the radiance cube after the first, which is a mirror's: how many samples its lobe takes.
const RADIANCE_SAMPLES: [u32; 6] = [48, 192, 512, 1024, 2048, 2048];
const IRRADIANCE_SIDE: u32 = 16;
const IRRADIANCE_SAMPLES: u32 = 2048;

/// An equirectangular picture of the light from all directions, with +Y at the top and +X in the middle.
#[derive(Clone, Copy, Debug)]
pub struct Panorama<'a> {
    /// Its width and height.
    pub size: UVec2,
    /// Linear red, green and blue, row by row from the top. White paper under an even radiance of 1 is white.
    pub radiance: &'a [[f32; 3]],
}

/// `Filter` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Filter {
    pub roughness: f32,
    pub samples: u32,
    padding: [u32; 2],
}

pub(crate) struct Environment {
    pub panorama: wgpu::TextureView,
    pub radiance: wgpu::TextureView,
    pub irradiance: wgpu::TextureView,
    /// What the three are to be multiplied by; 0 for no environment.
    pub scale: f32,
}

impl Environment {
    /// Textures of one texel, to bind under the built-in sun and sky.
    pub fn none(gpu: &Gpu) -> Self {
        let cube = view(&cube_texture(gpu, 1, 1), TextureViewDimension::Cube, 0..1);
        let panorama = gpu.texture("vgeo panorama", UVec2::ONE, FORMAT, TextureUsages::empty());
        Self { panorama, radiance: cube.clone(), irradiance: cube, scale: 0.0 }
    }

    /// It submits the filtering at once.
    pub fn new(gpu: &Gpu, Panorama { mut size, radiance }: Panorama) -> Result<Self, Error> {
        if size.min_element() == 0 || size.as_u64vec2().element_product() != radiance.len() as u64 {
            return Err(Error::InvalidPanorama);
        }
        let usable = |channel: f32| if channel.is_finite() { channel.max(0.0) } else { 0.0 };
        let mut texels: Vec<_> = radiance.iter().map(|texel| Vec3::from(texel.map(usable))).collect();
        while size.max_element() > MAX_PANORAMA_SIDE {
            (size, texels) = halved(size, &texels);
        }
        let scale = texels.iter().fold(MAX_TEXEL, |peak, texel| peak.max(texel.max_element())) / MAX_TEXEL;
        let halves: Vec<_> = texels.iter().map(|texel| (texel / scale).extend(1.0).to_array().map(f16::from_f32)).collect();
        let panorama = gpu.texture_with("vgeo panorama", size, FORMAT, &halves);

        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut filters = Filters { gpu, sampler: sampler(gpu), pass: encoder.begin_compute_pass(&Default::default()) };
        // Each texel of a face should average all the panorama's texels that it covers.
        let samples = (size.x / (2 * CUBE_SIDE)).max(2);
        let source_levels = CUBE_SIDE.ilog2() + 1;
        let source = cube_texture(gpu, CUBE_SIDE, source_levels);
        filters.resample(&panorama, &source, 0, samples);
        for level in 1..source_levels {
            filters.resample(&view(&source, TextureViewDimension::Cube, level - 1..level), &source, level, 2);
        }
        let source = view(&source, TextureViewDimension::Cube, 0..source_levels);

        let last_level = RADIANCE_SAMPLES.len() as u32;
        let radiance = cube_texture(gpu, CUBE_SIDE, last_level + 1);
        filters.resample(&panorama, &radiance, 0, samples);
        for (level, samples) in (1..).zip(RADIANCE_SAMPLES) {
            filters.run("convolve", &source, &radiance, level, level as f32 / last_level as f32, samples);
        }
        let irradiance = cube_texture(gpu, IRRADIANCE_SIDE, 1);
        filters.run("convolve", &source, &irradiance, 0, -1.0, IRRADIANCE_SAMPLES);
        drop(filters);
        gpu.queue.submit([encoder.finish()]);
        let [radiance, irradiance] =
            [radiance, irradiance].map(|cube| view(&cube, TextureViewDimension::Cube, 0..cube.mip_level_count()));
        Ok(Self { panorama, radiance, irradiance, scale })
    }
}

/// A trilinear sampler that wraps around a panorama's seam.
pub(crate) fn sampler(gpu: &Gpu) -> wgpu::Sampler {
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    })
}

struct Filters<'a> {
    gpu: &'a Gpu,
    sampler: wgpu::Sampler,
    pass: wgpu::ComputePass<'a>,
}

impl Filters<'_> {
    fn resample(&mut self, source: &wgpu::TextureView, cube: &wgpu::Texture, level: u32, samples: u32) {
        self.run("resample", source, cube, level, 0.0, samples);
    }

    /// Fills one mip of `cube` from `source`, which is the panorama or a cube map.
    fn run(
        &mut self,
        entry_point: &'static str,
        source: &wgpu::TextureView,
        cube: &wgpu::Texture,
        level: u32,
        roughness: f32,
        samples: u32,
    ) {
        let from_panorama = source.texture().depth_or_array_layers() == 1;
        let dimension = if from_panorama { TextureViewDimension::D2 } else { TextureViewDimension::Cube };
        let settings = self.gpu.uniform_with("vgeo filter", &Filter { roughness, samples, padding: [0; 2] });
        let faces = view(cube, TextureViewDimension::D2Array, level..level + 1);
        let uses = [
            Use::uniform(&settings),
            Use::Texture(Binding::Output(FORMAT, TextureViewDimension::D2Array), &faces),
            Use::Sampler(&self.sampler),
            Use::Texture(Binding::sampled(dimension), source),
        ];
        let (layout, group) = self.gpu.bind_for_compute("vgeo filter", &uses);
        self.pass.set_pipeline(&self.gpu.kernel(shaders::environment_prefilter(from_panorama), entry_point, &[&layout]));
        self.pass.set_bind_group(0, &group, &[]);
        let workgroups = (cube.width() >> level).div_ceil(8);
        self.pass.dispatch_workgroups(workgroups, workgroups, 6);
    }
}

fn cube_texture(gpu: &Gpu, side: u32, mip_level_count: u32) -> wgpu::Texture {
    gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("vgeo environment"),
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 6 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING,
        view_formats: &[],
    })
}

fn view(cube: &wgpu::Texture, dimension: TextureViewDimension, levels: std::ops::Range<u32>) -> wgpu::TextureView {
    cube.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(dimension),
        base_mip_level: levels.start,
        mip_level_count: Some(levels.len() as u32),
        ..Default::default()
    })
}

fn halved(size: UVec2, texels: &[Vec3]) -> (UVec2, Vec<Vec3>) {
    let half = (size + 1) / 2;
    let at = |place: UVec2| texels[place.y.min(size.y - 1) as usize * size.x as usize + place.x.min(size.x - 1) as usize];
    let mean = |place: UVec2| [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|step| at(2 * place + step) / 4.0).iter().sum();
    (half, (0..half.y).flat_map(|y| (0..half.x).map(move |x| UVec2::new(x, y))).map(mean).collect())
}
