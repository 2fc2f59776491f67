// Pulls the vertices of a cut into a render pipeline.

import package::scene::cluster::{VGEO_MAX_TRIANGLES, vgeo_attributes, vgeo_position, vgeo_slot};
import package::scene::drawn::{vgeo_clip, vgeo_cut, vgeo_drawn, vgeo_shows, vgeo_world_corners, vgeo_world_normal};
import package::scene::instance::vgeo_from_eye;
import package::scene::material::{VgeoMaterial, vgeo_material};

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
// a cluster's last triangle all lie at one point, and draw nothing.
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
