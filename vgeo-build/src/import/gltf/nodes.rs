//! The default scene's tree of nodes, flattened into placements, a camera and a sun.

use glam::{DAffine3, DMat4, DVec3, DVec4, Vec3, Vec4};
use vgeo_format::manifest::MAX_MAGNITUDE;
use vgeo_format::{Camera, Manifest};

use super::{
    Gltf,
    json::{Document, Instancing, Node, Uint},
};
use crate::{
    import::error::{MAX_INSTANCES, Result, check_limit, require},
    plan::Placement,
};

#[derive(Default)]
pub(super) struct Flattened {
    /// The placements of each mesh.
    pub placements: Vec<Vec<Placement>>,
    pub camera: Option<Camera>,
    pub sun: Option<[f64; 3]>,
    pub skinned: usize,
    instances: u64,
    name_bytes: u64,
}

/// Walks the tree in the file's order. It uses an explicit stack, so deep trees cannot overflow the call stack.
pub(super) fn flatten(document: &Document, gltf: &Gltf) -> Result<Flattened> {
    let mut scene = Flattened { placements: vec![Vec::new(); gltf.meshes.len()], ..Flattened::default() };
    let mut visited = vec![false; document.nodes.len()];
    let mut stack: Vec<_> = roots(document)?.into_iter().rev().map(|root| (root, DAffine3::IDENTITY, true)).collect();
    while let Some((index, world_from_parent, parent_shown)) = stack.pop() {
        let node = index.of(&document.nodes, "node")?;
        let again = std::mem::replace(&mut visited[index.0 as usize], true);
        require!(!again, "node {} has two parents, or is its own ancestor", index.0);
        let shown = parent_shown && node.extensions.as_ref().is_none_or(|own| own.visibility.visible != Some(false));
        let world_from_node = world_from_parent * parent_from_node(node);
        stack.extend(node.children.iter().rev().map(|&child| (child, world_from_node, shown)));
        scene
            .visit(document, gltf, index, world_from_node, shown)
            .map_err(|error| error.at(format_args!("node {}", index.0)))?;
    }
    // A file without scenes is a library, whose meshes need no nodes.
    if document.scenes.is_empty() && document.nodes.iter().all(|node| node.mesh.is_none()) {
        for (mesh, placements) in scene.placements.iter_mut().enumerate() {
            placements.push(Placement { node: format!("mesh {mesh}"), world_from_object: DAffine3::IDENTITY });
        }
    }
    Ok(scene)
}

/// The default scene's nodes; in a file without scenes, all that have no parent.
fn roots(document: &Document) -> Result<Vec<Uint>> {
    if !document.scenes.is_empty() {
        return Ok(document.scene.of(&document.scenes, "scene")?.nodes.clone());
    }
    let children: std::collections::HashSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    Ok((0..document.nodes.len() as u64).map(Uint).filter(|node| !children.contains(node)).collect())
}

fn parent_from_node(node: &Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => {
            let matrix = DMat4::from_cols_array(matrix);
            let [x, y, z, w] = [0, 1, 2, 3].map(|column| matrix.col(column).truncate());
            DAffine3::from_cols(x, y, z, w)
        }
        None => {
            compose(node.scale.unwrap_or([1.0; 3]).into(), node.rotation.unwrap_or_default(), node.translation.into())
        }
    }
}

fn compose(scale: DVec3, rotation: [f64; 4], translation: DVec3) -> DAffine3 {
    // Normalise a quaternion that is only off by rounding. One that is far from unit length is invalid glTF, but other
    // readers use it as it is, so doing the same gives the shape that its author saw.
    let rotation = DVec4::from(rotation);
    let rotation = if (rotation.length() - 1.0).abs() < 0.02 { rotation.normalize() } else { rotation };
    let turn = |axis: DVec3| {
        let twice = 2.0 * rotation.truncate().cross(axis);
        axis + rotation.w * twice + rotation.truncate().cross(twice)
    };
    DAffine3::from_cols(turn(DVec3::X) * scale.x, turn(DVec3::Y) * scale.y, turn(DVec3::Z) * scale.z, translation)
}

impl Flattened {
    /// Hiding a node hides its mesh and its light, but not its camera.
    fn visit(
        &mut self,
        document: &Document,
        gltf: &Gltf,
        index: Uint,
        world_from_node: DAffine3,
        shown: bool,
    ) -> Result<()> {
        let node = &document.nodes[index.0 as usize];
        let extensions = node.extensions.as_deref();
        if let Some(mesh) = node.mesh.filter(|_| shown) {
            let primitives = mesh.of(&gltf.meshes, "mesh")?.primitives.len().max(1) as u64;
            let name = node.name.clone().unwrap_or_else(|| format!("node {}", index.0));
            let mut reserve = |count: u64| {
                let added = count.saturating_mul(primitives);
                self.instances = self.instances.saturating_add(added);
                check_limit("instances", self.instances, MAX_INSTANCES)?;
                self.name_bytes += added * name.len() as u64;
                check_limit("bytes of instances' names", self.name_bytes, Manifest::MAX_BYTES)
            };
            let copies = match extensions.and_then(|extensions| extensions.instancing.as_ref()) {
                Some(instancing) => instanced(gltf, instancing, reserve)?,
                None => reserve(1).map(|()| vec![DAffine3::IDENTITY])?,
            };
            for node_from_object in copies {
                let world_from_object = world_from_node * node_from_object;
                let usable = world_from_object.to_cols_array().iter().all(|entry| entry.abs() <= MAX_MAGNITUDE);
                require!(usable, "its transform holds a value that is not a number within ±1e18");
                self.placements[mesh.0 as usize].push(Placement { node: name.clone(), world_from_object });
            }
            self.skinned += usize::from(node.skin.is_some());
        }

        // Cameras and lights look down their node's -Z.
        let Some(back) = world_from_node.matrix3.z_axis.try_normalize() else { return Ok(()) };
        if let Some(camera) = node.camera.filter(|_| self.camera.is_none()) {
            let camera = camera.of(&document.cameras, "camera")?;
            let fov = camera.perspective.yfov.map(f64::to_degrees);
            let fov = fov.filter(|&fov| fov > 0.0 && fov < 180.0).unwrap_or(Camera::default_fov());
            let eye = world_from_node.translation;
            // Skip orthographic cameras: their distance says nothing about what is in view.
            let usable = camera.kind != "orthographic" && eye.abs().cmplt(DVec3::splat(MAX_MAGNITUDE)).all();
            self.camera =
                (usable && eye != eye - back).then(|| Camera { eye: eye.into(), at: (eye - back).into(), fov });
        }
        if let Some(light) = extensions.and_then(|extensions| extensions.light.as_ref()).filter(|_| shown)
            && light.light.of(&document.extensions.lights.lights, "light")?.kind == "directional"
        {
            self.sun.get_or_insert(back.into());
        }
        Ok(())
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
