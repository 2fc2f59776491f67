import package::scene::drawn::VgeoDrawn;
import package::scene::material::VgeoMaterial;

// Directions and positions are in world axes; positions have the eye at the origin.
struct VgeoSurface {
    // What the host gave the instance.
    user_id: u32,
    material: VgeoMaterial,
    position: vec3f,
    // Interpolated, of unit length, and on the side that is seen.
    normal: vec3f,
    // The triangle's own, on the side that is seen.
    face_normal: vec3f,
    // Whether that side is the front.
    front: bool,
    uv: vec2f,
    // Its change over one pixel to the right, and one down, for `textureSampleGrad`.
    uv_dx: vec2f,
    uv_dy: vec2f,
    // The width over the length of the pixel's footprint in a texture is at least this, but for the errors of simplification.
    least_aspect: f32,
    // As in glTF: xyz points along rising u, and cross(normal, xyz) * w along falling v, which is up in an image.
    // It is interpolated from the vertices' where the container has tangents, and is otherwise the triangle's own.
    tangent: vec4f,
    // The vertex colour, linear.
    color: vec4f,
    // From here to where this point was in the previous frame, in pixels, without jitter.
    motion: vec2f,
    // The cluster, for its level, its page and whether it is clamped, and the triangle in it.
    drawn: VgeoDrawn,
    triangle: u32,
    // The triangle's vertices in the cluster; the weights of the second and the third, and their changes over one pixel.
    corners: vec3u,
    barycentrics: vec2f,
    barycentrics_dx: vec2f,
    barycentrics_dy: vec2f,
}
