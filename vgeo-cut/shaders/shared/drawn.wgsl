// What a view's cut holds, for whoever draws it. The bindings are in group VGEO_GROUP.

struct VgeoCamera {
    // From world axes with the eye at the origin. Depth is reversed, and the jitter is in it.
    clip_from_eye: mat4x4f,
    // From the same space to the previous frame's clip space, without jitter.
    previous_clip_from_eye: mat4x4f,
    // The inverse of `clip_from_eye`.
    eye_from_clip: mat4x4f,
    eye_high: vec3f,
    // VGEO_SIDE_...
    side: u32,
    eye_low: vec3f,
    // VGEO_MIRROR_...
    mirroring: u32,
    // In pixels.
    size: vec2u,
    // How far the picture is shifted, in pixels, right and down.
    jitter: vec2f,
}

const VGEO_SIDE_MATERIAL = 0u;
const VGEO_SIDE_FRONT = 1u;
const VGEO_SIDE_BACK = 2u;
const VGEO_SIDE_DOUBLE = 3u;

const VGEO_MIRROR_CORRECT = 0u;
const VGEO_MIRROR_FLIP = 1u;
const VGEO_MIRROR_DOUBLE = 2u;

struct VgeoMaterial {
    base_color: vec4f,
    // The host's number for it.
    id: u32,
    double_sided: u32,
    // The last slot of the geometry that it belongs to.
    last_slot: u32,
    padding: u32,
}

// The clusters of the first pass, and after them those of the second.
struct VgeoCut {
    // Each pass's arguments for an indirect draw; y is its count of clusters.
    draws: array<vec4u, 2>,
    counters: array<vec4u, 6>,
    // The instance's index, with VGEO_CLAMPED, and the cluster's address.
    clusters: array<vec2u>,
}

@group(VGEO_GROUP) @binding(0) var<uniform> vgeo_camera: VgeoCamera;
@group(VGEO_GROUP) @binding(1) var<storage> vgeo_pool: array<u32>;
@group(VGEO_GROUP) @binding(2) var<storage> vgeo_instances: array<VgeoInstance>;
@group(VGEO_GROUP) @binding(3) var<storage> vgeo_materials: array<VgeoMaterial>;
@group(VGEO_GROUP) @binding(4) var<storage> vgeo_cut: VgeoCut;

// A cluster of the cut, in its instance.
struct VgeoDrawn {
    instance_index: u32,
    instance: VgeoInstance,
    placement: VgeoPlacement,
    cluster: VgeoCluster,
    // It is coarser than tau asks.
    clamped: bool,
}

// `index` counts through both passes.
fn vgeo_drawn(index: u32) -> VgeoDrawn {
    let entry = vgeo_cut.clusters[index];
    let instance_index = entry.x & ~VGEO_CLAMPED;
    let instance = vgeo_instances[instance_index];
    let placement = vgeo_place(instance, vgeo_camera.eye_high, vgeo_camera.eye_low);
    return VgeoDrawn(instance_index, instance, placement, vgeo_cluster(entry.y), entry.x != instance_index);
}

// Like `vgeo_from_eye`, this should give the same bits in every kernel.
fn vgeo_clip(drawn: VgeoDrawn, vertex: u32) -> vec4f {
    let point = vgeo_from_eye(drawn.placement, vgeo_position(drawn.cluster, vertex));
    let m = vgeo_camera.clip_from_eye;
    return fma(m[0], vec4f(point.x), fma(m[1], vec4f(point.y), fma(m[2], vec4f(point.z), m[3])));
}

fn vgeo_is_mirrored(instance: VgeoInstance) -> bool {
    return (instance.geometry & VGEO_MIRRORED) != 0u;
}

// A triangle's vertices, counter-clockwise from the front in the world: a mirror's reversal is undone here.
fn vgeo_world_corners(drawn: VgeoDrawn, triangle: u32) -> vec3u {
    let corners = vgeo_corners(drawn.cluster, triangle);
    return select(corners, corners.xzy, vgeo_is_mirrored(drawn.instance) && vgeo_camera.mirroring != VGEO_MIRROR_FLIP);
}

fn vgeo_material(instance: VgeoInstance, slot: u32) -> VgeoMaterial {
    return vgeo_materials[instance.first_material + min(slot, vgeo_materials[instance.first_material].last_slot)];
}

// Whether a triangle is drawn when seen from its front, or else from its back.
fn vgeo_shows(drawn: VgeoDrawn, corners: vec3u, front: bool) -> bool {
    let side = vgeo_camera.side;
    let flags = drawn.instance.geometry;
    if side == VGEO_SIDE_DOUBLE || (vgeo_camera.mirroring == VGEO_MIRROR_DOUBLE && (flags & VGEO_MIRRORED) != 0u) {
        return true;
    }
    if front || side != VGEO_SIDE_MATERIAL || (flags & VGEO_SOME_DOUBLE_SIDED) == 0u {
        return front != (side == VGEO_SIDE_BACK);
    }
    return (flags & VGEO_ALL_DOUBLE_SIDED) != 0u
        || vgeo_material(drawn.instance, vgeo_slot(drawn.cluster, corners)).double_sided != 0u;
}

// An object-space normal in the world, under any shear or mirror.
fn vgeo_world_normal(drawn: VgeoDrawn, normal: vec3f) -> vec3f {
    let axes = drawn.placement.axes * (1.0 / drawn.instance.stretch);
    let cofactors = mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return normalize(cofactors * normal) * select(1.0, -1.0, vgeo_is_mirrored(drawn.instance));
}

// Where a pixel position (centres at halves) with a reversed depth lies, in world axes with the eye at the origin.
fn vgeo_unproject(pixel: vec2f, depth: f32) -> vec3f {
    let ndc = (pixel / vec2f(vgeo_camera.size) - 0.5) * vec2f(2.0, -2.0);
    let point = vgeo_camera.eye_from_clip * vec4f(ndc, depth, 1.0);
    return point.xyz / point.w;
}

// A vertex for a render pipeline.
struct VgeoVertex {
    clip: vec4f,
    // In world axes with the eye at the origin.
    position: vec3f,
    normal: vec3f,
    uv: vec2f,
    color: vec4f,
    material: VgeoMaterial,
    user_id: u32,
    // The cluster's index in the cut × 128 + the triangle's in the cluster.
    triangle: u32,
    // Whether the triangle is drawn from its back, and from its front.
    shows: vec2<bool>,
}

// The vertex that `ViewCut::draw` asks for with these two built-ins. Front faces are counter-clockwise. Vertices past
// a cluster's last triangle fall together, and draw nothing.
fn vgeo_vertex(vertex_index: u32, instance_index: u32) -> VgeoVertex {
    // The second pass's draw starts one cluster's worth of vertices in.
    let is_second = vertex_index >= 3u * VGEO_MAX_TRIANGLES;
    let index = instance_index + select(0u, vgeo_cut.draws[0].y, is_second);
    let drawn = vgeo_drawn(index);
    let triangle = vertex_index / 3u % VGEO_MAX_TRIANGLES;
    var vertex: VgeoVertex;
    if triangle < drawn.cluster.triangle_count {
        let corners = vgeo_world_corners(drawn, triangle);
        let corner = corners[vertex_index % 3u];
        let attributes = vgeo_attributes(drawn.cluster, corner);
        vertex.clip = vgeo_clip(drawn, corner);
        vertex.position = vgeo_from_eye(drawn.placement, vgeo_position(drawn.cluster, corner));
        vertex.normal = vgeo_world_normal(drawn, attributes.normal);
        vertex.uv = attributes.uv;
        vertex.color = attributes.color;
        vertex.material = vgeo_material(drawn.instance, vgeo_slot(drawn.cluster, corners));
        vertex.user_id = drawn.instance.user_id;
        vertex.triangle = index * VGEO_MAX_TRIANGLES + triangle;
        vertex.shows = vec2(vgeo_shows(drawn, corners, false), vgeo_shows(drawn, corners, true));
    } else {
        vertex.clip = vec4f(2.0, 2.0, 2.0, 1.0);
    }
    return vertex;
}
