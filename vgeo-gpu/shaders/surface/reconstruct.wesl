// From a pixel of the visibility buffer to the surface that it shows.

import package::scene::camera::{vgeo_camera, vgeo_unproject};
import package::scene::cluster::{VGEO_MAX_TRIANGLES, vgeo_attributes, vgeo_color, vgeo_has_colors, vgeo_position};
import package::scene::drawn::{vgeo_drawn, vgeo_is_mirrored, vgeo_shows, vgeo_world_corners, vgeo_world_normal};
import package::scene::extras::{vgeo_extras, vgeo_tangent};
import package::scene::instance::{vgeo_from_eye, vgeo_instances, vgeo_place};
import package::scene::material::vgeo_material;
import package::surface::type::VgeoSurface;
import package::surface::visibility::vgeo_visibility;

// A point's perspective-correct barycentrics. `x` and `y` are the corners' offsets from it on screen, each times its w.
fn vgeo_barycentrics(x: vec3f, y: vec3f) -> vec3f {
    let areas = cross(x, y);
    let sum = areas.x + areas.y + areas.z;
    return select(vec3f(1.0 / 3.0), areas / sum, sum != 0.0);
}

fn vgeo_face_normal(edge_b: vec3f, edge_c: vec3f) -> vec3f {
    let face = cross(normalize(edge_b), normalize(edge_c));
    return face * inverseSqrt(max(dot(face, face), 1e-30));
}

// Simplifying moves a vertex by up to a pixel but keeps its UV, which can squeeze the UVs of a thin triangle to a line. Its
// few pixels would then fetch tiles of much finer mips than their neighbours'. So on a triangle that is only this many pixels
// high, a footprint's narrowness is limited. On a higher one, the limit falls in proportion.
const VGEO_THIN_TRIANGLE_PIXELS = 2.0;
// The limit is this many times narrower than the slant of the surface explains, which spares UVs that an artist stretched.
const VGEO_THIN_TRIANGLE_STRETCH = 2.0;

// `dx` and `dy` are the changes of the barycentrics over one pixel.
fn vgeo_least_aspect(edges: mat2x3f, dx: vec2f, dy: vec2f) -> f32 {
    let right = edges * dx;
    let down = edges * dy;
    let side = inverseSqrt(max(max(dot(right, right), dot(down, down)), 1e-30));
    // A barycentric changes by one over the triangle's height.
    let slopes = vec3f(dx, dx.x + dx.y) * vec3f(dx, dx.x + dx.y) + vec3f(dy, dy.x + dy.y) * vec3f(dy, dy.x + dy.y);
    let thinness = VGEO_THIN_TRIANGLE_PIXELS * sqrt(max(slopes.x, max(slopes.y, slopes.z)));
    return length(cross(right * side, down * side)) * min(thinness, 1.0) / VGEO_THIN_TRIANGLE_STRETCH;
}

// From a pixel position to where the previous frame showed `previous`, a point or, with w = 0, a direction.
fn vgeo_motion(pixel: vec2f, previous: vec4f) -> vec2f {
    let clip = vgeo_camera.previous_clip_from_eye * previous;
    let size = vec2f(vgeo_camera.size);
    return select(2.0 * size, (clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * size - (pixel - vgeo_camera.jitter), clip.w > 0.0);
}

fn vgeo_surface(pixel: vec2u) -> VgeoSurface {
    return vgeo_surface_of(pixel, vgeo_visibility[pixel.y * vgeo_camera.size.x + pixel.x]);
}

// `texel` is a triangle's id and its depth's bits, as the visibility buffer holds them.
fn vgeo_surface_of(pixel: vec2u, texel: vec2u) -> VgeoSurface {
    let drawn = vgeo_drawn(texel.x / VGEO_MAX_TRIANGLES);
    let triangle = texel.x % VGEO_MAX_TRIANGLES;
    let corners = vgeo_world_corners(drawn, triangle);
    let cluster = drawn.cluster;
    let object = mat3x3f(vgeo_position(cluster, corners.x), vgeo_position(cluster, corners.y), vgeo_position(cluster, corners.z));
    let a = vgeo_attributes(cluster, corners.x);
    let b = vgeo_attributes(cluster, corners.y);
    let c = vgeo_attributes(cluster, corners.z);

    // Edges are taken in object space, where they are exact however far away the triangle is.
    let edge_b = drawn.placement.axes * (object[1] - object[0]);
    let edge_c = drawn.placement.axes * (object[2] - object[0]);
    let clip_a = vgeo_camera.clip_from_eye * vec4f(vgeo_from_eye(drawn.placement, object[0]), 1.0);
    let clip_b = vgeo_camera.clip_from_eye * vec4f(edge_b, 0.0);
    let clip_c = vgeo_camera.clip_from_eye * vec4f(edge_c, 0.0);
    let center = vec2f(pixel) + 0.5;
    let step = vec2f(2.0, -2.0) * vgeo_camera.inverse_size;
    let ndc = center * step + vec2f(-1.0, 1.0);
    let from_pixel = clip_a.xy - ndc * clip_a.w;
    let x = from_pixel.x + vec3f(0.0, clip_b.x - ndc.x * clip_b.w, clip_c.x - ndc.x * clip_c.w);
    let y = from_pixel.y + vec3f(0.0, clip_b.y - ndc.y * clip_b.w, clip_c.y - ndc.y * clip_c.w);
    let w = clip_a.w + vec3f(0.0, clip_b.w, clip_c.w);
    let exact = vgeo_barycentrics(x, y);
    // Snapping can give a pixel to a sliver that does not quite hold its centre.
    let inside = max(exact, vec3f(0.0));
    let weights = inside / (inside.x + inside.y + inside.z);

    var surface: VgeoSurface;
    surface.drawn = drawn;
    surface.triangle = triangle;
    surface.user_id = drawn.instance.user_id;
    surface.material = vgeo_material(drawn.instance, min(a.slot, min(b.slot, c.slot)));
    surface.position = vgeo_unproject(center, bitcast<f32>(texel.y));
    surface.color = vec4f(1.0);
    if vgeo_has_colors(cluster) {
        surface.color = mat3x4f(vgeo_color(cluster, corners.x), vgeo_color(cluster, corners.y), vgeo_color(cluster, corners.z)) * weights;
    }

    let areas = cross(x, y);
    surface.front = areas.x + areas.y + areas.z >= 0.0;
    // A face seen edge-on may round either way, but one that is not drawn from its back was seen from its front.
    surface.front = vgeo_shows(drawn, corners, surface.front) == surface.front;
    let side = select(-1.0, 1.0, surface.front);
    surface.face_normal = side * vgeo_face_normal(edge_b, edge_c);
    let normal = mat3x3f(a.normal, b.normal, c.normal) * weights;
    if dot(normal, normal) > 1e-6 {
        surface.normal = side * vgeo_world_normal(drawn, normal);
    } else {
        // Computed again here, so that a caller that ignores `face_normal` hardly ever pays for it.
        surface.normal = side * vgeo_face_normal(edge_b, edge_c);
    }

    let uv_b = b.uv - a.uv;
    let uv_c = c.uv - a.uv;
    let uv_edges = mat2x2f(uv_b, uv_c);
    surface.corners = corners;
    surface.barycentrics = weights.yz;
    surface.barycentrics_dx = (vgeo_barycentrics(x - step.x * w, y) - exact).yz;
    surface.barycentrics_dy = (vgeo_barycentrics(x, y - step.y * w) - exact).yz;
    surface.uv = a.uv + uv_edges * surface.barycentrics;
    surface.uv_dx = uv_edges * surface.barycentrics_dx;
    surface.uv_dy = uv_edges * surface.barycentrics_dy;
    if cluster.level > 0u {
        surface.least_aspect = vgeo_least_aspect(mat2x3f(edge_b, edge_c), surface.barycentrics_dx, surface.barycentrics_dy);
    }

    let winding = select(-1.0, 1.0, determinant(uv_edges) >= 0.0);
    var tangent = vec4f(select(edge_b, winding * (edge_b * uv_c.y - edge_c * uv_b.y), determinant(uv_edges) != 0.0), -winding);
    let extras = vgeo_extras(cluster);
    if extras.tangent_width != 0u {
        let stored = mat3x4f(vgeo_tangent(extras, corners.x), vgeo_tangent(extras, corners.y), vgeo_tangent(extras, corners.z)) * weights;
        let is_left_handed = (stored.w < 0.0) != vgeo_is_mirrored(drawn.instance);
        tangent = vec4f(drawn.placement.axes * stored.xyz, select(1.0, -1.0, is_left_handed));
    }
    // Scaled first, since the square of a tiny triangle's edge can be too small for a float.
    let along_u = tangent.xyz / max(max(abs(tangent.x), abs(tangent.y)), max(abs(tangent.z), 1e-30));
    let across_normal = along_u - surface.normal * dot(along_u, surface.normal);
    surface.tangent = vec4f(across_normal * inverseSqrt(max(dot(across_normal, across_normal), 1e-12)), tangent.w * side);

    var previous = surface.position;
    if drawn.instance.moved < vgeo_camera.moved_count {
        let before = vgeo_instances[vgeo_camera.instance_count + drawn.instance.moved];
        if before.moved == drawn.instance_index {
            previous = vgeo_from_eye(vgeo_place(before, vgeo_camera.eye_high, vgeo_camera.eye_low), object * weights);
        }
    }
    surface.motion = vgeo_motion(center, vec4f(previous, 1.0));
    return surface;
}
