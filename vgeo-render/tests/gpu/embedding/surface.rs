//! The WGSL module that a host shades with, and picking, against ray casts at the source mesh.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use vgeo_build::Mesh;
use vgeo_render::{glam::*, *};

use crate::{
    host_shader::HostShader,
    image::linear,
    oracle::{Seen, World, center, weights_on},
    stage::{Model, Stage, pixels, random_matrix, random_vector},
};

const SIZE: UVec2 = uvec2(120, 90);
const MATERIAL_IDS: [u32; 2] = [70, 90];

/// Three quarters of a ring, so that its inside shows. It has colours and two slots, and half of its UVs are mirrored.
static PIPE: LazyLock<Model> = LazyLock::new(|| {
    let mut mesh: Mesh = vgeo_build::samples::torus_with_uvs(24, 12);
    mesh.triangles.retain(|triangle| triangle.iter().all(|&vertex| mesh.uvs[vertex as usize][0] < 0.76));
    mesh.slots = mesh.triangles.iter().map(|triangle| (mesh.uvs[triangle[0] as usize][1] > 0.4).into()).collect();
    mesh.colors =
        mesh.uvs.iter().map(|&[u, v]| [255.0 * u, 255.0 * v, 40.0, 255.0 - 200.0 * u].map(|x| x as u8)).collect();
    mesh.uvs = mesh.uvs.iter().map(|&[u, v]| [8.0 * (u - 0.5).abs() + v, 3.0 * v - 1.0]).collect();
    Model::new(mesh)
});

const DUMP: &str = "
alias Result = array<vec4f, 7>;

fn of_pixel(pixel: vec2u) -> Result {
    if vgeo_depth(pixel) == 0.0 {
        return Result();
    }
    let s = vgeo_surface(pixel);
    return Result(
        vec4(s.position, f32(s.user_id)), vec4(s.normal, f32(s.material.id)), vec4(s.face_normal, f32(s.front)),
        vec4(s.uv, s.motion), vec4(s.uv_dx, s.uv_dy), s.tangent, s.color);
}";

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
struct Dumped {
    position: Vec3,
    user_id: f32,
    normal: Vec3,
    material_id: f32,
    face_normal: Vec3,
    front: f32,
    uv: Vec2,
    motion: Vec2,
    uv_steps: [Vec2; 2],
    tangent: Vec4,
    color: Vec4,
}

fn place_pipes(stage: &mut Stage, matrices: [DAffine3; 2]) -> [InstanceId; 2] {
    let slots = MATERIAL_IDS.map(|id| SlotMaterial { id, double_sided: true, ..Default::default() });
    let geometry = stage.scene().add_geometry(PIPE.source(), &slots).unwrap();
    [0, 1].map(|index| stage.scene().add_instance(geometry, matrices[index], 500 + index as u32).unwrap())
}

/// Where a point is in a view's picture, without jitter.
fn project(view: &View, point: DVec3) -> DVec2 {
    let local = view.rotation.inverse() * (point - view.eye);
    let depth = if matches!(view.projection, Projection::Perspective { .. }) { -local.z } else { 1.0 };
    0.5 * view.size.as_dvec2() + dvec2(local.x, -local.y) * view.pixels_per_unit() / depth
}

/// The interpolated normal, on the side that is seen.
fn normal_at(seen: &Seen, world_from_object: DAffine3) -> DVec3 {
    let [a, b, c] = seen.at_corners(|vertex| Vec3::from(seen.mesh.normals[vertex]).as_dvec3());
    let outward = world_from_object.matrix3.inverse().transpose() * (DMat3::from_cols(a, b, c) * seen.weights);
    outward.normalize() * if seen.front { 1.0 } else { -1.0 }
}

/// The triangle's unit normal toward the eye, if the pixel is well inside it and it is not seen edge-on.
fn plain_face(view: &View, pixel: UVec2, seen: &Seen) -> Option<DVec3> {
    let face = vgeo_build::accuracy::area_normal(&seen.corners).normalize();
    let facing = face.dot(view.ray(center(pixel)).1.normalize());
    (seen.weights.min_element() > 0.05 && facing.abs() > 0.3).then(|| -face * facing.signum())
}

fn assert_surface(view: &View, pixel: UVec2, seen: &Seen, world_from_object: DAffine3, got: &Dumped) {
    let close =
        |what: &str, error: f64, allowed: f64| assert!(error < allowed, "{what} is off by {error} at {pixel}: {got:?}");
    close("position", (view.eye + got.position.as_dvec3()).distance(seen.position), 2e-3);
    assert_eq!(got.material_id as u32, MATERIAL_IDS[usize::from(seen.mesh.slots[seen.triangle])]);
    assert_eq!(got.front != 0.0, seen.front);
    close("normal", got.normal.as_dvec3().distance(normal_at(seen, world_from_object)), 0.04);

    let color = seen.interpolate(|vertex| linear(seen.mesh.colors[vertex]));
    close("colour", got.color.as_dvec4().distance(color), 5e-3);

    let uv = seen.uv_at(seen.weights);
    close("UV", got.uv.as_dvec2().distance(uv), 5e-3);
    for (step, got) in [UVec2::X, UVec2::Y].into_iter().zip(got.uv_steps) {
        let change = seen.uv_at(weights_on(seen.corners, view.ray(center(pixel + step)))) - uv;
        close("a UV derivative", got.as_dvec2().distance(change) / change.length(), 0.02);
    }

    // How the point moves with u and with v.
    let ([a, b, c], [uv_a, uv_b, uv_c]) = (seen.corners, seen.uvs());
    let weights_from_uv = DMat2::from_cols(uv_b - uv_a, uv_c - uv_a).inverse();
    let [along_u, along_v] = [0, 1].map(|axis| weights_from_uv.col(axis)).map(|w| w.x * (b - a) + w.y * (c - a));
    let (normal, tangent) = (got.normal.as_dvec3(), got.tangent.xyz().as_dvec3());
    close("tangent", tangent.distance(along_u.reject_from(normal).normalize()), 0.01);
    let bitangent = normal.cross(tangent) * f64::from(got.tangent.w);
    close("bitangent", bitangent.distance(-along_v.reject_from(normal).reject_from(tangent).normalize()), 0.01);
}

#[test]
fn a_pixel_gives_the_surface_that_a_ray_meets_and_its_motion() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut stage = Stage::new();
    let dump = HostShader::new(&stage, DUMP);
    let instances = place_pipes(&mut stage, [DAffine3::IDENTITY; 2]);
    // Pixels checked, by mirroring, by side and by handedness.
    let mut checked = [0; 8];
    for round in 0..6 {
        let origin = DVec3::splat(if round % 2 == 0 { 0.0 } else { 1e5 });
        let before = [(); 2].map(|()| DAffine3::from_translation(origin) * random_matrix(&mut rng, 1.0));
        let look = |eye: DVec3| {
            let mut view = View { tau: 1e-4, ..View::look_at(origin + eye, origin, 50.0, SIZE) };
            if round % 3 == 2 {
                view.projection = Projection::Orthographic { height: 4.0, near: 0.0, far: 10.0 };
            }
            view
        };
        let eye = 4.5 * random_vector(&mut rng).normalize();
        let previous = View { jitter: vec2(-0.4, 0.1), ..look(eye) };
        let view = View { jitter: vec2(0.3, -0.2), ..look(eye + 0.2 * random_vector(&mut rng)) };
        for (instance, matrix) in instances.into_iter().zip(before) {
            stage.scene().set_transform(instance, matrix).unwrap();
        }
        stage.settle(&View { culling: Culling::None, ..previous });
        let nudge = DAffine3::from_rotation_translation(DQuat::from_rotation_z(0.1), 0.1 * random_vector(&mut rng));
        let now = [before[0], before[1] * nudge];
        stage.scene().set_transform(instances[1], now[1]).unwrap();
        stage.frame(&view);

        let world = World::new(now.map(|matrix| (&PIPE.mesh, matrix)));
        let mut strays = 0;
        for (pixel, got) in pixels(SIZE).zip(dump.read::<Dumped>(&stage)) {
            let Some(seen) = world.at(&view, pixel) else { continue };
            let Some(face) = plain_face(&view, pixel, &seen) else { continue };
            // Within rounding of a nearer outline, or of where the pipes cross, the other surface is right too.
            if got.user_id as usize != 500 + seen.instance || got.face_normal.as_dvec3().distance(face) > 0.01 {
                strays += 1;
                continue;
            }
            let matrix = now[seen.instance];
            assert_surface(&view, pixel, &seen, matrix, &got);
            let was = (before[seen.instance] * matrix.inverse()).transform_point3(seen.position);
            let motion = project(&previous, was) - project(&view, seen.position);
            assert!(got.motion.as_dvec2().distance(motion) < 0.02, "{} is not {motion}", got.motion);
            let kind = [matrix.matrix3.determinant() < 0.0, seen.front, got.tangent.w < 0.0];
            checked[kind.into_iter().fold(0, |index, bit| 2 * index + usize::from(bit))] += 1;
        }
        assert!(strays <= 5, "{strays} pixels show another triangle");

        stage.frame(&view);
        assert!(
            dump.read::<Dumped>(&stage).iter().all(|got| got.motion.length() < 0.01),
            "what has stopped still moves"
        );
    }
    assert!(checked.iter().all(|&count| count > 10), "{checked:?}");
}

#[test]
fn picking_answers_once_even_if_its_frame_is_dropped() {
    let mut stage = Stage::new();
    let far = DVec3::splat(1e5);
    let matrices = [-1.0, 1.0].map(|side| {
        DAffine3::from_scale_rotation_translation(dvec3(side, 1.0, 1.0), DQuat::IDENTITY, far + 1.2 * side * DVec3::X)
    });
    place_pipes(&mut stage, matrices);
    let view = View { tau: 1e-4, ..View::look_at(far + dvec3(0.0, 3.0, 2.0), far, 50.0, SIZE) };
    stage.settle(&view);
    let world = World::new(matrices.map(|matrix| (&PIPE.mesh, matrix)));

    let is_plain =
        |&pixel: &UVec2| world.at(&view, pixel).is_some_and(|seen| plain_face(&view, pixel, &seen).is_some());
    let on_pipes: Vec<_> = pixels(SIZE).filter(is_plain).step_by(200).collect();
    assert!(on_pipes.len() > 8);
    for (index, &pixel) in on_pipes.iter().chain(&[UVec2::ZERO, SIZE, UVec2::MAX]).enumerate() {
        stage.target.pick(pixel);
        if index % 2 == 1 {
            drop(stage.record(&view));
            assert_eq!(stage.target.take_picked(), None);
        }
        stage.frame(&view);
        let picked = stage.target.take_picked().unwrap();
        assert_eq!((picked.pixel, picked.hit.is_some()), (pixel, index < on_pipes.len()));
        if let Some((hit, seen)) = picked.hit.zip(world.at(&view, pixel)) {
            let material_id = MATERIAL_IDS[usize::from(PIPE.mesh.slots[seen.triangle])];
            assert_eq!((hit.user_id as usize, hit.material_id), (500 + seen.instance, material_id));
            assert_eq!(hit.slot, PIPE.mesh.slots[seen.triangle]);
            assert!(hit.position.distance(seen.position) < 2e-3);
            assert!(hit.normal.as_dvec3().distance(normal_at(&seen, matrices[seen.instance])) < 0.04);
        }
        stage.frame(&view);
        assert_eq!(stage.target.take_picked(), None);
    }

    // A host that follows the cursor, and seldom looks, gets the latest answer.
    for x in 0..20 {
        stage.target.pick(uvec2(x, 0));
        stage.frame(&view);
    }
    assert_eq!(stage.target.take_picked().unwrap().pixel, uvec2(19, 0));
}
