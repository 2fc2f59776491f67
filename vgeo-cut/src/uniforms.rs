//! A view as the shaders take it.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2, Vec2, Vec3};

use crate::{
    Culling, View,
    instances::{InstanceCounts, split},
    pyramid::Levels,
    queues::Capacities,
};

/// Where things are in the scene's buffers in this frame.
#[derive(Clone, Copy)]
pub(crate) struct SceneLayout {
    pub counts: InstanceCounts,
    pub blocks_start: u32,
    pub atlas_size: Vec2,
}

/// `Selection` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Selection {
    pub clip_from_eye: Mat4,
    pub pyramid_clip_from_eye: Mat4,
    pub eye_high: Vec3,
    pub error_scale: f32,
    pub eye_low: Vec3,
    pub min_cosine: f32,
    pub forward: Vec3,
    pub min_depth: f32,
    pub size: Vec2,
    pub instance_count: u32,
    pub culls_frustum: u32,
    pub defers_occluded: u32,
    pub stamp: u32,
    pub span_capacity: u32,
    pub cluster_capacity: u32,
    pub blocks_start: u32,
    padding: [u32; 3],
    pub queues: [u32; 8],
    pub levels: Levels,
}

impl Selection {
    /// `pyramid_view` is the view in which the pyramid was built, if it is to be used.
    pub fn new(
        view: &View,
        pyramid_view: Option<&View>,
        levels: Levels,
        capacities: Capacities,
        scene: SceneLayout,
        stamp: u32,
    ) -> Self {
        let (eye_high, eye_low) = split(view.eye);
        let (forward, min_cosine, min_depth) = view.depth_terms();
        Self {
            clip_from_eye: view.clip_from(view.eye).as_mat4(),
            pyramid_clip_from_eye: pyramid_view.unwrap_or(view).clip_from(view.eye).as_mat4(),
            eye_high,
            error_scale: (view.pixels_per_unit() / f64::from(view.tau)) as f32,
            eye_low,
            min_cosine: min_cosine as f32,
            forward: forward.as_vec3(),
            min_depth: min_depth as f32,
            size: view.size.as_vec2(),
            instance_count: scene.counts.instances,
            culls_frustum: (view.culling != Culling::None).into(),
            defers_occluded: pyramid_view.is_some().into(),
            stamp,
            span_capacity: capacities.spans,
            cluster_capacity: capacities.clusters,
            blocks_start: scene.blocks_start,
            padding: [0; 3],
            queues: capacities.starts(),
            levels,
        }
    }
}

/// `VgeoCamera` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Camera {
    pub clip_from_eye: Mat4,
    pub previous_clip_from_eye: Mat4,
    pub eye_from_clip: Mat4,
    pub eye_high: Vec3,
    pub side: u32,
    pub eye_low: Vec3,
    pub mirroring: u32,
    pub size: UVec2,
    pub jitter: Vec2,
    pub instance_count: u32,
    pub moved_count: u32,
    pub blocks_start: u32,
    padding: u32,
    pub atlas_texel_size: Vec2,
    pub inverse_size: Vec2,
}

impl Camera {
    pub fn new(view: &View, previous: &View, scene: SceneLayout) -> Self {
        let (eye_high, eye_low) = split(view.eye);
        let clip_from_eye = view.clip_from(view.eye);
        Self {
            clip_from_eye: clip_from_eye.as_mat4(),
            previous_clip_from_eye: previous.unjittered().clip_from(view.eye).as_mat4(),
            eye_from_clip: clip_from_eye.inverse().as_mat4(),
            eye_high,
            side: view.side as u32,
            eye_low,
            mirroring: view.mirroring as u32,
            size: view.size,
            jitter: view.jitter,
            instance_count: scene.counts.instances,
            moved_count: scene.counts.moved,
            blocks_start: scene.blocks_start,
            padding: 0,
            atlas_texel_size: scene.atlas_size.recip(),
            inverse_size: view.size.as_vec2().recip(),
        }
    }
}
