// Instances, and how their points reach a camera's space without losing precision far from the origin.

struct VgeoInstance {
    // The matrix's axes. Each w holds one coordinate of the translation, rounded to f32.
    x_axis: vec4f,
    y_axis: vec4f,
    z_axis: vec4f,
    // What that rounding left over.
    translation_low: vec3f,
    // The most that the matrix stretches any direction.
    stretch: f32,
    // The geometry's index, and above it the VGEO_ flags.
    geometry: u32,
    first_material: u32,
    user_id: u32,
    // Its place in this frame's list of moved instances, if the entry there names it back.
    moved: u32,
}

const VGEO_GEOMETRY_MASK = 0xffffffu;
const VGEO_HIDDEN = 1u << 24u;
const VGEO_MIRRORED = 1u << 25u;
const VGEO_SOME_DOUBLE_SIDED = 1u << 26u;
const VGEO_ALL_DOUBLE_SIDED = 1u << 27u;

// An instance's matrix, relative to an eye.
struct VgeoPlacement {
    // For `vgeo_pin`.
    zero: u32,
    axes: mat3x3f,
    high: vec3f,
    low: vec3f,
}

// WGSL lets a compiler regroup sums, and Mesa's and Metal's do. They cannot see through an OR with a zero that is known
// only when the shader runs, so the value is rounded just here.
fn vgeo_pin(value: vec3f, zero: u32) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(value) | vec3u(zero));
}

fn vgeo_place(instance: VgeoInstance, eye_high: vec3f, eye_low: vec3f) -> VgeoPlacement {
    // No flag uses this bit.
    let zero = instance.geometry >> 31u;
    let translation = vec3f(instance.x_axis.w, instance.y_axis.w, instance.z_axis.w);
    let high = vgeo_pin(translation - eye_high, zero);
    // Knuth's two-sum recovers that subtraction's rounding, which would shake a terrain whose origin is far away.
    let back = vgeo_pin(high - translation, zero);
    let lost = vgeo_pin(translation - vgeo_pin(high - back, zero), zero) - vgeo_pin(eye_high + back, zero);
    let axes = mat3x3f(instance.x_axis.xyz, instance.y_axis.xyz, instance.z_axis.xyz);
    return VgeoPlacement(zero, axes, high, instance.translation_low - eye_low + lost);
}

// From object space to world axes with the eye at the origin. Several kernels should get the same bits from this, so it
// spells out its fused operations.
fn vgeo_from_eye(placement: VgeoPlacement, point: vec3f) -> vec3f {
    let axes = placement.axes;
    let turned = fma(axes[0], vec3f(point.x), fma(axes[1], vec3f(point.y), axes[2] * point.z));
    return vgeo_pin(turned + placement.high, placement.zero) + placement.low;
}

// Set beside an instance's index in the cut, for a cluster that is coarser than tau asks.
const VGEO_CLAMPED = 1u << 31u;
