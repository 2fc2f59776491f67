// Instances, and how their points reach a camera's space without losing precision far from the origin.

import package::scene::group::VGEO_GROUP;

struct VgeoInstance {
    // The matrix's axes. Each w holds one coordinate of the translation, rounded to f32.
    x_axis: vec4f,
    y_axis: vec4f,
    z_axis: vec4f,
    // What that rounding left over.
    translation_low: vec3f,
    // The most that the matrix stretches any direction.
    stretch: f32,
    // The bits below.
    flags: u32,
    // The address of its geometry's record in the table.
    geometry: u32,
    user_id: u32,
    // Its place in this frame's list of moved instances, if the entry there has this instance's index in this field.
    moved: u32,
}

const VGEO_HIDDEN = 1u;
const VGEO_MIRRORED = 2u;
// Whether any of its material slots is double-sided, and whether slot 0 is.
const VGEO_SOME_DOUBLE_SIDED = 4u;
const VGEO_FIRST_DOUBLE_SIDED = 8u;

// All instances, and after them the list of moved ones: each as it was in the previous frame.
@group(VGEO_GROUP) @binding(2) var<storage> vgeo_instances: array<VgeoInstance>;

// An instance's matrix, relative to an eye.
struct VgeoPlacement {
    // For `vgeo_no_reassociate`.
    zero: u32,
    axes: mat3x3f,
    // The translation from the eye, and the error of its rounding.
    high: vec3f,
    low: vec3f,
}

// Forces `value` to be rounded here. WGSL lets a compiler reassociate sums, and Mesa's and Metal's do, but they cannot
// see through an OR with a zero that is known only when the shader runs.
fn vgeo_no_reassociate(value: vec3f, zero: u32) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(value) | vec3u(zero));
}

fn vgeo_place(instance: VgeoInstance, eye_high: vec3f, eye_low: vec3f) -> VgeoPlacement {
    // No flag uses this bit, so it is always zero.
    let zero = instance.flags >> 31u;
    let translation = vec3f(instance.x_axis.w, instance.y_axis.w, instance.z_axis.w);
    let high = vgeo_no_reassociate(translation - eye_high, zero);
    // Knuth's two-sum recovers that subtraction's rounding, which would shake a terrain whose origin is far away.
    let back = vgeo_no_reassociate(high - translation, zero);
    let lost = vgeo_no_reassociate(translation - vgeo_no_reassociate(high - back, zero), zero)
        - vgeo_no_reassociate(eye_high + back, zero);
    let axes = mat3x3f(instance.x_axis.xyz, instance.y_axis.xyz, instance.z_axis.xyz);
    return VgeoPlacement(zero, axes, high, instance.translation_low - eye_low + lost);
}

// From object space to world axes with the eye at the origin. The fused operations are explicit, so that every kernel
// gets the same bits.
fn vgeo_from_eye(placement: VgeoPlacement, point: vec3f) -> vec3f {
    let axes = placement.axes;
    let turned = fma(axes[0], vec3f(point.x), fma(axes[1], vec3f(point.y), axes[2] * point.z));
    return vgeo_no_reassociate(turned + placement.high, placement.zero) + placement.low;
}

// Set beside an instance's index in the cut, for a cluster that is coarser than tau asks.
const VGEO_CLAMPED = 1u << 31u;
