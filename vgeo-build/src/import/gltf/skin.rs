//! Puts a skinned mesh into its rest pose: the one that its joints' nodes have before any animation.
//!
//! The joints alone place a skinned mesh, and its own node's transform is ignored. Exporters rely on that: an armature
//! in centimetres often has a scale of 0.01 that its inverse bind matrices undo.

use std::{collections::HashMap, sync::Arc};

use glam::{DAffine3, DMat3, DVec3, Mat4, Vec3};

use super::{
    Gltf,
    json::{Document, Uint},
};
use crate::plan::{LoadedPart, Repair};

/// Each joint's transform from the mesh's bind pose to the world.
pub(super) type Joints = Arc<[DAffine3]>;

/// Four joints of a vertex with their weights, for each vertex.
pub(super) struct Influences {
    pub joints: Vec<[f32; 4]>,
    pub weights: Vec<[f32; 4]>,
}

/// The joints of a file's skins, which are worked out when they are first needed.
pub(super) struct Skins {
    /// Empty if there are no skins.
    world_from_nodes: Vec<Option<DAffine3>>,
    /// `None` for a skin that is damaged.
    joints: HashMap<Uint, Option<Joints>>,
}

impl Skins {
    pub fn new(document: &Document) -> Self {
        let world_from_nodes =
            if document.skins.0.is_empty() { Vec::new() } else { super::tree::world_from_nodes(document) };
        Self { world_from_nodes, joints: HashMap::new() }
    }

    /// `None` if the skin is missing or damaged.
    pub fn joints(&mut self, document: &Document, gltf: &Gltf, skin: Uint) -> Option<Joints> {
        let read = || read_joints(document, gltf, skin, &self.world_from_nodes);
        self.joints.entry(skin).or_insert_with(read).clone()
    }

    pub fn damaged_count(&self) -> usize {
        self.joints.values().filter(|joints| joints.is_none()).count()
    }
}

fn read_joints(document: &Document, gltf: &Gltf, skin: Uint, world_from_nodes: &[Option<DAffine3>]) -> Option<Joints> {
    let skin = &skin.of(&document.skins.0, "skin").ok()?.0;
    let mut joint_from_binds = vec![Mat4::IDENTITY.to_cols_array(); skin.joints.len()];
    if let Some(index) = skin.inverse_bind_matrices {
        let accessor = gltf.accessor(index, 16).ok().filter(|accessor| accessor.count >= skin.joints.len() as u64)?;
        joint_from_binds = accessor.floats(Some(&Vec::from_iter(0..skin.joints.len() as u32))).ok()?;
    }
    let world_from_bind = |(joint, matrix): (&Uint, [f32; 16])| {
        let world_from_joint = (*joint.of(world_from_nodes, "node").ok()?)?;
        Some(world_from_joint * super::tree::affine(matrix.map(f64::from))).filter(DAffine3::is_finite)
    };
    let joints: Joints = skin.joints.iter().zip(joint_from_binds).map(world_from_bind).collect::<Option<_>>()?;
    (!joints.is_empty()).then_some(joints)
}

/// Moves every vertex into the world, by the weighted mean of its joints. One without any weight follows the first
/// joint, as in other viewers.
pub(super) fn apply(loaded: &mut LoadedPart, joints: &[DAffine3], influences: &[Influences]) {
    let mut missing_joints = 0;
    let mut world_from_bind = |vertex: usize| {
        let (mut matrix, mut translation, mut total) = (DMat3::ZERO, DVec3::ZERO, 0.0);
        let pairs = influences.iter().flat_map(|set| set.joints[vertex].into_iter().zip(set.weights[vertex]));
        for (joint, weight) in pairs.filter(|&(_, weight)| weight > 0.0) {
            let Some(joint) = joints.get(joint as usize) else {
                missing_joints += 1;
                continue;
            };
            matrix += joint.matrix3 * f64::from(weight);
            translation += joint.translation * f64::from(weight);
            total += f64::from(weight);
        }
        if total > 0.0 { DAffine3::from_mat3_translation(matrix / total, translation / total) } else { joints[0] }
    };

    let mesh = &mut loaded.mesh;
    let mut is_mirrored = Vec::with_capacity(mesh.positions.len());
    for (vertex, position) in std::mem::take(&mut mesh.positions).into_iter().enumerate() {
        let transform = world_from_bind(vertex);
        let turned = |matrix: DMat3, direction: Vec3| (matrix * direction.as_dvec3()).normalize_or_zero().as_vec3();
        let handedness = transform.matrix3.determinant().signum() as f32;
        loaded.precise_positions.push(transform.transform_point3(Vec3::from(position).as_dvec3()).into());
        if let Some(normal) = mesh.normals.get_mut(vertex) {
            *normal = turned(transform.matrix3.inverse().transpose(), Vec3::from(*normal)).into();
        }
        if let Some(tangent) = mesh.tangents.get_mut(vertex) {
            *tangent = turned(transform.matrix3, Vec3::from_slice(tangent)).extend(tangent[3] * handedness).into();
        }
        is_mirrored.push(handedness < 0.0);
    }
    // A mirror turns triangles inside out.
    for triangle in &mut mesh.triangles {
        if triangle.iter().all(|&vertex| is_mirrored.get(vertex as usize) == Some(&true)) {
            triangle.swap(1, 2);
        }
    }
    loaded.repairs.add(Repair::Joint, missing_joints);
}
