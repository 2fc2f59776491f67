// The level-of-detail test. `View::is_too_coarse` is its CPU twin.
//
// A group is tested twice, by its own entry and by the link of each cluster made from it. The two must agree exactly,
// or a crack opens. So both read the same stored bits through this code, in which every operation is either explicitly
// fused or explicitly rounded: the compiler cannot reassociate it differently in the two kernels.

import package::cut::bindings::{CutInstance, ENTRY_ERROR, pool_f32, pool_vec3f, selection};
import package::scene::instance::{vgeo_from_eye, vgeo_no_reassociate};

fn rounded(instance: CutInstance, value: f32) -> f32 {
    return vgeo_no_reassociate(vec3f(value), instance.placement.zero).x;
}

fn exact_dot(a: vec3f, b: vec3f) -> f32 {
    return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z));
}

// A lower bound on the depth of any visible point of the sphere at `address`. A larger sphere never gives a larger one.
fn nearest_depth(instance: CutInstance, address: u32) -> f32 {
    let center = vgeo_no_reassociate(vgeo_from_eye(instance.placement, pool_vec3f(address)), instance.placement.zero);
    let radius = rounded(instance, pool_f32(address + 3u) * instance.stretch);
    let along_axis = rounded(instance, exact_dot(center, selection.forward)) - radius;
    // Keeps what is beside or behind the eye from asking for full detail.
    let distance_to_sphere = rounded(instance, rounded(instance, sqrt(exact_dot(center, center))) - radius);
    let along_widest_ray = distance_to_sphere * selection.min_cosine;
    return max(max(along_axis, along_widest_ray), selection.min_depth);
}

// The depth nearer than which `error` projects to more than tau.
fn refinement_depth(instance: CutInstance, error: f32) -> f32 {
    return rounded(instance, error * rounded(instance, instance.stretch * selection.error_scale));
}

// Whether the entry or link at `address` would be too coarse once simplified.
fn is_too_coarse(instance: CutInstance, address: u32) -> bool {
    return refinement_depth(instance, pool_f32(address + ENTRY_ERROR)) > nearest_depth(instance, address);
}

// An entry's projected error, in units of tau, by which residency ranks its block.
fn priority_of(instance: CutInstance, entry: u32) -> f32 {
    // With the eye inside its sphere a group's projected error is infinite. A floor of a share of the radius keeps
    // coarse groups ahead of fine ones there.
    let floor_depth = 0.05 * pool_f32(entry + 3u) * instance.stretch * selection.min_cosine;
    return refinement_depth(instance, pool_f32(entry + ENTRY_ERROR)) / max(nearest_depth(instance, entry), floor_depth);
}
