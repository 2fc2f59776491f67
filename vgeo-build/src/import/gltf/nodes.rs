//! The default scene's tree of nodes, flattened into placements, a camera and a sun.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, Vec3, Vec4};
use vgeo_format::manifest::MAX_MAGNITUDE;
use vgeo_format::{Camera, Manifest};

use super::{
    Gltf,
    json::{Document, Instancing, Node, Uint, to_index},
    primitive::{Pose, SkinPose},
    skin::Skins,
    tree::{self, compose},
};
use crate::{
    import::error::{MAX_INSTANCES, Result, check_limit, require},
    plan::Placement,
};

/// A mesh in one pose, with the instances that show it so.
pub(super) struct PosedMesh {
    pub mesh: usize,
    pub pose: Pose,
    pub placements: Vec<Placement>,
}

/// A mesh, the node if it is skinned, and the bits of its morph weights.
type PoseKey = (usize, Option<u64>, Vec<u32>);

pub(super) struct Flattened {
    pub meshes: BTreeMap<PoseKey, PosedMesh>,
    pub camera: Option<Camera>,
    pub sun: Option<[f64; 3]>,
    pub skins: Skins,
    /// How many instances were dropped for a transform that is NaN or infinite.
    pub non_finite_instances: usize,
    /// How many nodes name a camera or a light that the file lacks.
    pub missing_cameras_and_lights: usize,
    instances: u64,
    name_bytes: u64,
}

/// Walks the tree in the file's order. A node with several parents is visited under each.
pub(super) fn flatten(document: &Document, gltf: &Gltf) -> Result<Flattened> {
    let mut scene = Flattened {
        meshes: BTreeMap::new(),
        camera: None,
        sun: None,
        skins: Skins::new(document),
        non_finite_instances: 0,
        missing_cameras_and_lights: 0,
        instances: 0,
        name_bytes: 0,
    };
    let (roots, world_from_scene) = (tree::roots(document)?, tree::world_from_scene(document));
    tree::check(document, &roots)?;
    let mut stack: Vec<_> = roots.into_iter().rev().map(|root| (root, world_from_scene, true)).collect();
    while let Some((index, world_from_parent, parent_shown)) = stack.pop() {
        let node = &document.nodes[index.0 as usize];
        let shown = parent_shown && node.extensions.as_ref().is_none_or(|own| own.visibility.visible != Some(false));
        let world_from_node = world_from_parent * tree::parent_from_node(node);
        stack.extend(node.children.iter().rev().map(|&child| (child, world_from_node, shown)));
        // Hiding a node hides its mesh and its light, but not its camera.
        if let Some(mesh) = node.mesh.filter(|_| shown) {
            scene
                .place_mesh(document, gltf, index, mesh, world_from_node)
                .map_err(|error| error.at(format_args!("node {}", index.0)))?;
        }
        scene.take_camera_and_light(document, node, world_from_node, shown);
    }
    // A file without scenes is a library, whose meshes need no nodes.
    if document.scenes.is_empty() && document.nodes.iter().all(|node| node.mesh.is_none()) {
        for (index, mesh) in gltf.meshes.iter().enumerate() {
            let placement = Placement { node: format!("mesh {index}"), world_from_object: world_from_scene };
            scene.placements_of(index, None, Pose::new(&mesh.weights.0, None)).push(placement);
        }
    }
    scene.meshes.retain(|_, posed| !posed.placements.is_empty());
    Ok(scene)
}

impl Flattened {
    fn placements_of(&mut self, mesh: usize, skinned_node: Option<u64>, pose: Pose) -> &mut Vec<Placement> {
        let key = (mesh, skinned_node, pose.morph_weights.iter().map(|weight| weight.to_bits()).collect());
        &mut self.meshes.entry(key).or_insert(PosedMesh { mesh, pose, placements: Vec::new() }).placements
    }

    fn place_mesh(
        &mut self,
        document: &Document,
        gltf: &Gltf,
        index: Uint,
        mesh_index: Uint,
        world_from_node: DAffine3,
    ) -> Result<()> {
        let (node, mesh) = (&document.nodes[index.0 as usize], mesh_index.of(&gltf.meshes, "mesh")?);
        let name = node.name.clone().unwrap_or_else(|| format!("node {}", index.0));
        let mut reserve = |count: u64| {
            let added = count.saturating_mul(mesh.primitives.len().max(1) as u64);
            self.instances = self.instances.saturating_add(added);
            check_limit("instances", self.instances, MAX_INSTANCES)?;
            self.name_bytes += added * name.len() as u64;
            check_limit("bytes of instances' names", self.name_bytes, Manifest::MAX_BYTES)
        };
        let copies = match node.extensions.as_ref().and_then(|extensions| extensions.instancing.as_ref()) {
            Some(instancing) => instanced(gltf, instancing, reserve)?,
            None => reserve(1).map(|()| vec![DAffine3::IDENTITY])?,
        };

        let joints = node.skin.0.and_then(|skin| self.skins.joints(document, gltf, skin));
        let skin = joints.map(|joints| SkinPose { joints, world_from_node });
        // Skinning moves the vertices into the world.
        let world_from_mesh = if skin.is_some() { DAffine3::IDENTITY } else { world_from_node };
        let skinned_node = skin.is_some().then_some(index.0);
        let pose = Pose::new(if node.weights.0.is_empty() { &mesh.weights.0 } else { &node.weights.0 }, skin);
        let placements = self.placements_of(mesh_index.0 as usize, skinned_node, pose);
        let mut non_finite = 0;
        for world_from_object in copies.into_iter().map(|copy| world_from_mesh * copy) {
            if !world_from_object.is_finite() {
                non_finite += 1;
                continue;
            }
            let usable = world_from_object.to_cols_array().iter().all(|entry| entry.abs() <= MAX_MAGNITUDE);
            require!(usable, "its transform holds a value that is not a number within ±1e18");
            placements.push(Placement { node: name.clone(), world_from_object });
        }
        self.non_finite_instances += non_finite;
        Ok(())
    }

    fn take_camera_and_light(&mut self, document: &Document, node: &Node, world_from_node: DAffine3, shown: bool) {
        let camera = node.camera.and_then(to_index).map(|index| document.cameras.get(index));
        let light = node.extensions.as_ref().and_then(|extensions| to_index(extensions.light.as_ref()?.light));
        let light = light.map(|index| document.extensions.lights.lights.get(index));
        self.missing_cameras_and_lights += usize::from(matches!(camera, Some(None)) || matches!(light, Some(None)));

        // Cameras and lights look down their node's -Z.
        let Some(back) = world_from_node.matrix3.z_axis.try_normalize() else { return };
        if let Some(camera) = camera.flatten().filter(|_| self.camera.is_none()) {
            let fov = camera.perspective.yfov.map(f64::to_degrees);
            let fov = fov.filter(|&fov| fov > 0.0 && fov < 180.0).unwrap_or(Camera::default_fov());
            let eye = world_from_node.translation;
            // Skip orthographic cameras: their distance says nothing about what is in view.
            let usable = camera.kind != "orthographic" && eye.abs().cmplt(DVec3::splat(MAX_MAGNITUDE)).all();
            self.camera =
                (usable && eye != eye - back).then(|| Camera { eye: eye.into(), at: (eye - back).into(), fov });
        }
        if shown && light.flatten().is_some_and(|light| light.kind == "directional") {
            self.sun.get_or_insert(back.into());
        }
    }
}

/// The transforms of `EXT_mesh_gpu_instancing`, read only after `reserve` has accepted their count.
fn instanced(gltf: &Gltf, instancing: &Instancing, reserve: impl FnOnce(u64) -> Result<()>) -> Result<Vec<DAffine3>> {
    let counts = instancing.attributes.values().map(|index| Ok(gltf.accessor_json(*index)?.count.0));
    let counts = counts.collect::<Result<Vec<u64>>>()?;
    let count = counts.first().copied().unwrap_or(1);
    require!(counts.iter().all(|&other| other == count), "its instancing attributes differ in count");
    reserve(count)?;
    fn read<const N: usize>(gltf: &Gltf, index: Option<&Uint>) -> Result<Vec<[f32; N]>> {
        index.map_or(Ok(Vec::new()), |&index| gltf.accessor(index, N as u64)?.floats(None))
    }
    let translations = read(gltf, instancing.attributes.get("TRANSLATION"))?;
    let rotations = read(gltf, instancing.attributes.get("ROTATION"))?;
    let scales = read(gltf, instancing.attributes.get("SCALE"))?;
    let vector = |list: &[[f32; 3]], at: usize| list.get(at).map(|&vector| Vec3::from(vector).as_dvec3());
    let transform = |at: usize| {
        let rotation = rotations.get(at).map_or([0.0; 4], |&rotation| Vec4::from(rotation).as_dvec4().into());
        compose(vector(&scales, at).unwrap_or(DVec3::ONE), rotation, vector(&translations, at).unwrap_or_default())
    };
    Ok((0..count as usize).map(transform).collect())
}
