//! Records passes, as few as the profiling allows.

use crate::timing::{Label, Profiling, Timer};

/// Hands out passes on the host's encoder. Kernels share one compute pass unless they are to be timed apart.
pub(crate) struct Recorder<'a> {
    encoder: &'a mut wgpu::CommandEncoder,
    timer: &'a mut Timer,
    open: Option<(Label, wgpu::ComputePass<'static>)>,
    pub stage: &'static str,
}

impl<'a> Recorder<'a> {
    pub fn new(encoder: &'a mut wgpu::CommandEncoder, timer: &'a mut Timer) -> Self {
        Self { encoder, timer, open: None, stage: "geometry" }
    }

    fn label(&self, pass: &'static str) -> Label {
        match self.timer.profiling {
            Profiling::Off => ("vgeo", "vgeo"),
            Profiling::Stages => (self.stage, self.stage),
            Profiling::Passes => (self.stage, pass),
        }
    }

    pub fn compute(&mut self, pass: &'static str) -> &mut wgpu::ComputePass<'static> {
        let label = self.label(pass);
        self.open.take_if(|(open, _)| *open != label);
        let begin = || {
            let timestamp_writes =
                self.timer.span(label).map(|(query_set, beginning_of_pass_write_index, end_of_pass_write_index)| {
                    wgpu::ComputePassTimestampWrites {
                        query_set,
                        beginning_of_pass_write_index,
                        end_of_pass_write_index,
                    }
                });
            let descriptor = wgpu::ComputePassDescriptor { label: Some(label.1), timestamp_writes };
            (label, self.encoder.begin_compute_pass(&descriptor).forget_lifetime())
        };
        &mut self.open.get_or_insert_with(begin).1
    }

    /// A render pass that keeps what its attachments hold, unless told to clear them to zero.
    pub fn render(
        &mut self,
        pass: &'static str,
        color: &wgpu::TextureView,
        depth: Option<&wgpu::TextureView>,
        clear: bool,
    ) -> wgpu::RenderPass<'_> {
        fn operations<T: Default>(clear: bool) -> wgpu::Operations<T> {
            wgpu::Operations {
                load: if clear { wgpu::LoadOp::Clear(T::default()) } else { wgpu::LoadOp::Load },
                store: wgpu::StoreOp::Store,
            }
        }
        self.open = None;
        let label = self.label(pass);
        self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(pass),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: None,
                ops: operations(clear),
            })],
            depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: Some(operations(clear)),
                stencil_ops: None,
            }),
            timestamp_writes: self.timer.span(label).map(
                |(query_set, beginning_of_pass_write_index, end_of_pass_write_index)| wgpu::RenderPassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index,
                    end_of_pass_write_index,
                },
            ),
            ..Default::default()
        })
    }

    /// The encoder, for copies.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.open = None;
        self.encoder
    }
}
