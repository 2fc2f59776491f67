//! A runtime with one target, and the meshes that were put on it.

use std::sync::{Arc, LazyLock};

use vgeo_build::{
    BuildOptions, Mesh,
    accuracy::{self, Triangle},
};
use vgeo_render::{
    format::{
        Container,
        source::{ByteSource, Bytes, MemorySource},
    },
    glam::{DAffine3, DQuat, DVec3, DVec4, UVec2, Vec3},
    *,
};

static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(instance.request_adapter(&Default::default())).expect("the GPU tests need an adapter")
});

/// A mesh and its container.
pub struct Model {
    pub mesh: Mesh,
    pub bytes: Bytes,
    pub container: Container,
}

impl Model {
    pub fn new(mesh: Mesh) -> Self {
        let built = vgeo_build::build(mesh.clone(), &BuildOptions { page_bytes: 2048, ..Default::default() }).unwrap();
        let bytes = Bytes::from(built.bytes);
        Self { mesh, container: Container::parse(bytes.clone()).unwrap(), bytes }
    }

    pub fn source(&self) -> Arc<dyn ByteSource> {
        Arc::new(MemorySource::new("model", self.bytes.clone()))
    }

    /// Its finest level, as stored.
    pub fn stored_triangles(&self, world_from_object: DAffine3) -> Vec<Triangle> {
        let finest = accuracy::cut_triangles(&self.container.head().layout, &self.container.cut_within(0.0).unwrap());
        accuracy::transformed(&finest, world_from_object)
    }
}

pub static ROCK: LazyLock<Model> = LazyLock::new(|| Model::new(vgeo_build::samples::rock(60_000, 1)));
pub static TORUS: LazyLock<Model> = LazyLock::new(|| Model::new(vgeo_build::samples::torus_with_uvs(160, 80)));

pub struct Stage {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub runtime: Runtime,
    pub target: Target,
    /// With none, frames are only rasterised.
    pub look: Option<Look>,
}

impl Stage {
    /// On a device with all that the runtime would like.
    pub fn new() -> Self {
        Self::on(&Runtime::device_descriptor(&ADAPTER))
    }

    pub fn on(descriptor: &wgpu::DeviceDescriptor) -> Self {
        let (device, queue) = pollster::block_on(ADAPTER.request_device(descriptor)).unwrap();
        let runtime = Runtime::new(&device, &queue).unwrap();
        Self { target: Target::new(&runtime), runtime, device, queue, look: None }
    }

    pub fn scene(&mut self) -> &mut Scene {
        self.runtime.scene_mut()
    }

    /// Instance `i` has the user id `i`.
    pub fn place(&mut self, model: &Model, matrices: &[DAffine3]) -> (GeometryId, Vec<InstanceId>) {
        let geometry = self.scene().add_geometry(model.source(), &[]).unwrap();
        (
            geometry,
            (0..).zip(matrices).map(|(id, &matrix)| self.scene().add_instance(geometry, matrix, id).unwrap()).collect(),
        )
    }

    /// Replaces the sun and the sky with the same radiance from every direction.
    pub fn light_evenly(&mut self, radiance: Vec3) {
        let panorama = Panorama { size: UVec2::new(4, 2), radiance: &[radiance.into(); 8] };
        self.runtime.set_environment(Some(panorama)).unwrap();
    }

    pub fn record(&mut self, view: &View) -> wgpu::CommandEncoder {
        self.record_with(view, |_, _| {})
    }

    /// `host_pass` comes after the view, inside the frame.
    fn record_with(
        &mut self,
        view: &View,
        host_pass: impl Fn(&Self, &mut wgpu::CommandEncoder),
    ) -> wgpu::CommandEncoder {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.runtime.begin_frame();
        match &self.look {
            Some(look) => self.runtime.draw(&mut encoder, &mut self.target, view, look).unwrap(),
            None => self.runtime.rasterize(&mut encoder, &mut self.target, view).unwrap(),
        }
        host_pass(self, &mut encoder);
        self.runtime.end_frame(&mut encoder);
        encoder
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    pub fn frame(&mut self, view: &View) {
        let encoder = self.record(view);
        self.submit(encoder);
    }

    pub fn settle(&mut self, view: &View) {
        self.settle_with(view, |_, _| {});
    }

    pub fn settle_with(&mut self, view: &View, host_pass: impl Fn(&Self, &mut wgpu::CommandEncoder)) {
        for _ in 0..2000 {
            let encoder = self.record_with(view, &host_pass);
            self.submit(encoder);
            if self.runtime.scene().is_settled() && self.target.is_converged() {
                return;
            }
        }
        panic!("it does not settle: {:?}", self.runtime.scene().residency().stats());
    }

    /// Compiles a compute shader as a host would.
    pub fn host_kernel(&self, wgsl: &str, groups: &[&wgpu::BindGroupLayout]) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let bind_group_layouts = &groups.iter().copied().map(Some).collect::<Vec<_>>();
        let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// A texture of the host's, to present into.
    pub fn attachment(&self, size: UVec2, format: wgpu::TextureFormat) -> wgpu::TextureView {
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        self.runtime.scene().gpu().texture("host", size, format, usage)
    }

    /// Draws a frame, and gives what it shows at a pixel.
    pub fn pick(&mut self, view: &View, pixel: UVec2) -> Option<Hit> {
        self.target.pick(pixel);
        self.frame(view);
        self.target.take_picked().unwrap().hit
    }

    pub fn depth(&self) -> Vec<f32> {
        self.target.read_depth(&self.runtime).unwrap()
    }

    pub fn picture(&self) -> Vec<[u8; 4]> {
        self.target.read_picture(&self.runtime).unwrap()
    }

    pub fn hdr_picture(&self) -> Vec<DVec4> {
        let picture = self.target.read_hdr_picture(&self.runtime).unwrap();
        picture.into_iter().map(|pixel| pixel.map(f64::from).into()).collect()
    }

    /// The last frame's cut in world space, an instance at a time.
    pub fn cut(&self) -> Vec<Vec<Triangle>> {
        let placed = |cut: InstanceCut| {
            accuracy::transformed(&accuracy::cut_triangles(&cut.layout, &cut.clusters), cut.world_from_object)
        };
        self.target.read_cut(&self.runtime).unwrap().into_iter().map(placed).collect()
    }
}

pub fn random_vector(rng: &mut fastrand::Rng) -> DVec3 {
    DVec3::new(rng.f64(), rng.f64(), rng.f64()) * 2.0 - 1.0
}

/// A turn, a stretch and a shear, mirrored half of the time, within `spread` of the origin.
pub fn random_matrix(rng: &mut fastrand::Rng, spread: f64) -> DAffine3 {
    let scale = (1.0 + 0.4 * random_vector(rng)) * DVec3::new(if rng.bool() { -1.0 } else { 1.0 }, 1.0, 1.0);
    let mut matrix = DAffine3::from_scale_rotation_translation(
        scale,
        DQuat::from_scaled_axis(3.0 * random_vector(rng)),
        spread * random_vector(rng),
    );
    matrix.matrix3.y_axis += 0.4 * rng.f64() * matrix.matrix3.x_axis;
    matrix
}

/// A picture's pixels, row by row.
pub fn pixels(size: UVec2) -> impl Iterator<Item = UVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| UVec2::new(x, y)))
}
