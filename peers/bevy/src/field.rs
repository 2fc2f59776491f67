//! The field of rocks and its swaying camera, as vgeo's benchmark has them.

use std::{fmt, str::FromStr};

use bevy::{
    camera::RenderTarget,
    core_pipeline::tonemapping::Tonemapping,
    math::{DQuat, DVec3},
    pbr::experimental::meshlet::{MeshletMesh, MeshletMesh3d},
    prelude::*,
};
use wgpu::{TextureFormat, TextureUsages};

/// The distance to the near plane. A reversed depth `d` stands for the distance `NEAR / d`.
pub const NEAR: f32 = 0.1;

/// `N:WxH`: N rocks, drawn at W × H pixels.
#[derive(Clone, Copy)]
pub struct Workload {
    rocks: u32,
    size: UVec2,
}

impl FromStr for Workload {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split([':', 'x']).map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[rocks @ (1..), width @ 1..=8192, height @ 1..=8192]) => Ok(Self { rocks, size: uvec2(width, height) }),
            _ => Err("a workload looks like 17424:1920x1080"),
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}x{}", self.rocks, self.size.x, self.size.y)
    }
}

pub struct Field {
    pub picture: Handle<Image>,
    camera: Entity,
    others: Vec<Entity>,
}

impl Field {
    pub fn spawn(world: &mut World, rock: &Handle<MeshletMesh>, Workload { rocks, size }: Workload) -> Self {
        let material = world.add_asset::<StandardMaterial>(StandardMaterial { perceptual_roughness: 1.0, ..default() });
        let side = f64::from(rocks).sqrt().ceil() as u32;
        let placed = (0..rocks).map(|i| {
            let place = Transform::from_xyz((3 * (i % side)) as f32, 0.0, (3 * (i / side)) as f32);
            let turn = DQuat::from_rotation_y(f64::from(i) * 2.399963).as_quat();
            (MeshletMesh3d(rock.clone()), MeshMaterial3d(material.clone()), place.with_rotation(turn))
        });
        let mut others: Vec<_> = world.spawn_batch(placed).collect();
        let sun = DirectionalLight { illuminance: 2000.0, ..default() };
        others.push(world.spawn((sun, Transform::default().looking_to(vec3(-0.45, -0.7, -0.55), Vec3::Y))).id());

        let mut picture = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba8UnormSrgb, None);
        picture.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let picture = world.add_asset::<Image>(picture);
        let depth_usages = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        let camera = world.spawn((
            Camera3d { depth_texture_usages: depth_usages.into(), ..default() },
            Projection::Perspective(PerspectiveProjection {
                fov: 60f32.to_radians(),
                near: NEAR,
                far: 1e5,
                ..default()
            }),
            RenderTarget::Image(picture.clone().into()),
            Msaa::Off,
            Tonemapping::None,
        ));
        Self { picture, camera: camera.id(), others }
    }

    /// Moves the camera to where it is in this frame.
    pub fn pose(&self, world: &mut World, frame: usize) {
        let sway = (frame as f64 * 0.05).sin();
        let eye = DVec3::new(-2.2, 1.7, -2.2) + 0.2 * sway * DVec3::new(1.0, 0.0, -1.0).normalize();
        let (yaw, pitch) = ((45.0 + 3.0 * sway).to_radians(), 15f64.to_radians());
        let forward = DVec3::new(yaw.sin() * pitch.cos(), -pitch.sin(), yaw.cos() * pitch.cos());
        let pose = Transform::from_translation(eye.as_vec3()).looking_to(forward.as_vec3(), Vec3::Y);
        world.entity_mut(self.camera).insert(pose);
    }

    pub fn despawn(self, world: &mut World) {
        for entity in self.others.into_iter().chain([self.camera]) {
            world.despawn(entity);
        }
    }
}
