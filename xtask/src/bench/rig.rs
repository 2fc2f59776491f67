//! A runtime on the best adapter, and its frame loop.

use std::{
    collections::VecDeque,
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use vgeo_render::{Look, ResidencyStats, Runtime, Target, View, format::Scene, wgpu};

use crate::{Options, table::Table};

const FRAMES_IN_FLIGHT: usize = 2;
const SETTLING_LIMIT: Duration = Duration::from_secs(120);

pub struct Rig {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    pub runtime: Runtime,
    pub target: Target,
    pub look: Look,
}

impl Rig {
    /// A fresh runtime. The first one names the adapter in the table.
    pub fn new(table: &mut Table) -> anyhow::Result<Self> {
        static DEVICE: OnceLock<(wgpu::Device, wgpu::Queue)> = OnceLock::new();
        let (device, queue) = match DEVICE.get() {
            Some(shared) => shared.clone(),
            None => {
                let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
                let best = wgpu::RequestAdapterOptions {
                    power_preference: wgpu::PowerPreference::HighPerformance,
                    ..Default::default()
                };
                let adapter = pollster::block_on(instance.request_adapter(&best))?;
                let info = adapter.get_info();
                table.row("adapter", format_args!("{}, {}, driver {}", info.name, info.backend, info.driver_info));
                let opened = pollster::block_on(adapter.request_device(&Runtime::device_descriptor(&adapter)))?;
                DEVICE.get_or_init(|| opened).clone()
            }
        };
        let runtime = Runtime::new(&device, &queue)?;
        Ok(Self {
            target: Target::new(&runtime),
            runtime,
            device,
            queue,
            in_flight: VecDeque::new(),
            look: Look::default(),
        })
    }

    /// Draws and submits a frame, and gives the CPU's milliseconds for that. Waiting for the GPU is not in them.
    pub fn frame(&mut self, view: &View) -> anyhow::Result<f64> {
        self.frame_with(view, |_, _| ())
    }

    /// Like [`Self::frame`], with `more` recording further commands after the picture is drawn.
    pub fn frame_with(
        &mut self,
        view: &View,
        more: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::TextureView),
    ) -> anyhow::Result<f64> {
        if self.in_flight.len() == FRAMES_IN_FLIGHT {
            self.device.poll(wgpu::PollType::Wait { submission_index: self.in_flight.pop_front(), timeout: None })?;
        }
        let start = Instant::now();
        self.runtime.begin_frame();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.runtime.draw(&mut encoder, &mut self.target, view, &self.look)?;
        more(&mut encoder, self.target.picture().context("nothing was drawn")?);
        self.runtime.end_frame(&mut encoder);
        self.in_flight.push_back(self.queue.submit([encoder.finish()]));
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    pub fn settle(&mut self, view: &View) -> anyhow::Result<()> {
        let start = Instant::now();
        loop {
            self.frame(view)?;
            let residency = self.runtime.scene().residency();
            if self.runtime.scene().is_settled() {
                let stats = residency.stats();
                ensure!(
                    stats.failed_geometries + stats.failed_pages + stats.failed_tiles == 0,
                    "loads failed: {:?}",
                    residency.last_page_error()
                );
                return Ok(());
            }
            ensure!(start.elapsed() < SETTLING_LIMIT, "the view does not settle: {:?}", residency.stats());
        }
    }

    /// Settles, and draws on until TAA has its final picture.
    pub fn converge(&mut self, view: &View) -> anyhow::Result<()> {
        self.settle(view)?;
        while !self.target.is_converged() {
            self.settle(view)?;
        }
        Ok(())
    }

    /// Draws the scene and removes it again, so that a cold start times streaming and not the compiling of pipelines. Nothing
    /// of it stays in RAM or VRAM. It gives the counts that later ones must be taken from.
    pub fn compile_pipelines_for(&mut self, scene: &Scene, view: &View) -> anyhow::Result<ResidencyStats> {
        let placed = self.runtime.scene_mut().add_scene(scene)?;
        self.settle(view)?;
        self.runtime.scene_mut().remove_scene(&placed);
        self.settle(view)?;
        let stats = self.runtime.scene().residency().stats();
        ensure!(stats.ram_bytes + stats.vram_bytes == 0, "a removed scene still holds memory: {stats:?}");
        Ok(stats)
    }

    /// Saves the last picture under a workload's name, if the options ask for pictures.
    pub fn save_picture(&self, options: &Options, name: &str) -> anyhow::Result<()> {
        let Some(folder) = &options.pictures else { return Ok(()) };
        std::fs::create_dir_all(folder)?;
        let words: Vec<&str> =
            name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let size = self.target.view().context("nothing was drawn")?.size;
        let path = folder.join(words.join("-") + ".png");
        Ok(vgeo_cli::output::write_png(&path, size, &self.target.read_picture(&self.runtime)?)?)
    }
}
