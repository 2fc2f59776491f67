//! The hierarchy of nodes: its roots, its transforms, and the check that walking it ends.
//!
//! glTF gives each node one parent at most, but exporters share a subtree to instance it, so that is allowed. The walks
//! use explicit stacks, so that deep trees cannot overflow the call stack.

use std::collections::HashSet;

use glam::{DAffine3, DMat4, DVec3, DVec4};

use super::json::{Document, Node, Uint, floats};
use crate::import::error::{MAX_INSTANCES, Result, check_limit, require};

/// The default scene's nodes; in a file without scenes, all that have no parent.
pub(super) fn roots(document: &Document) -> Result<Vec<Uint>> {
    if document.scenes.is_empty() {
        return Ok(parentless(document));
    }
    Ok(document.scene.of(&document.scenes, "scene")?.nodes.clone())
}

fn parentless(document: &Document) -> Vec<Uint> {
    let children: HashSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    (0..document.nodes.len() as u64).map(Uint).filter(|node| !children.contains(node)).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unseen,
    /// The walk is somewhere below it.
    Entered,
    /// How many nodes a walk from it visits, itself included.
    Counted(u64),
}

/// Checks that the nodes below `roots` exist and form no cycle. It also limits the visits that a walk makes, since each
/// level of shared subtrees can double them.
pub(super) fn check(document: &Document, roots: &[Uint]) -> Result<()> {
    let mut progress = vec![Progress::Unseen; document.nodes.len()];
    let total = |progress: &[Progress], nodes: &[Uint]| {
        nodes.iter().fold(0, |sum: u64, node| match progress[node.0 as usize] {
            Progress::Counted(visits) => sum.saturating_add(visits),
            _ => unreachable!("children are counted before their parents"),
        })
    };
    // Each node with whether its children are done.
    let mut stack: Vec<(Uint, bool)> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((index, is_leaving)) = stack.pop() {
        let (children, at) = (&index.of(&document.nodes, "node")?.children, index.0 as usize);
        if is_leaving {
            progress[at] = Progress::Counted(total(&progress, children).saturating_add(1));
            continue;
        }
        require!(progress[at] != Progress::Entered, "node {at} is its own ancestor");
        if progress[at] == Progress::Unseen {
            progress[at] = Progress::Entered;
            stack.push((index, true));
            stack.extend(children.iter().map(|&child| (child, false)));
        }
    }
    let repeats = total(&progress, roots).saturating_sub(document.nodes.len() as u64);
    check_limit("repeats of nodes that have several parents", repeats, MAX_INSTANCES)
}

/// What the root nodes are relative to: the centre of `CESIUM_RTC`, or else the origin.
pub(super) fn world_from_scene(document: &Document) -> DAffine3 {
    DAffine3::from_translation(document.extensions.cesium_rtc.center.into())
}

/// Every node's transform under its first parent, whether or not it is in the scene. `None` for a node that only a
/// cycle leads to.
pub(super) fn world_from_nodes(document: &Document) -> Vec<Option<DAffine3>> {
    let mut transforms = vec![None; document.nodes.len()];
    let mut stack: Vec<_> = parentless(document).into_iter().rev().map(|at| (at, world_from_scene(document))).collect();
    while let Some((index, world_from_parent)) = stack.pop() {
        if let Some(transform @ None) = transforms.get_mut(index.0 as usize) {
            let node = &document.nodes[index.0 as usize];
            let world_from_node = *transform.insert(world_from_parent * parent_from_node(node));
            stack.extend(node.children.iter().rev().map(|&child| (child, world_from_node)));
        }
    }
    transforms
}

pub(super) fn parent_from_node(node: &Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => affine(floats(**matrix)),
        None => {
            let scale = node.scale.map_or([1.0; 3], floats);
            compose(scale.into(), floats(node.rotation), floats(node.translation).into())
        }
    }
}

/// A column-major 4 × 4 matrix without its last row.
pub(super) fn affine(matrix: [f64; 16]) -> DAffine3 {
    let matrix = DMat4::from_cols_array(&matrix);
    let [x, y, z, w] = [0, 1, 2, 3].map(|column| matrix.col(column).truncate());
    DAffine3::from_cols(x, y, z, w)
}

pub(super) fn compose(scale: DVec3, rotation: [f64; 4], translation: DVec3) -> DAffine3 {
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
