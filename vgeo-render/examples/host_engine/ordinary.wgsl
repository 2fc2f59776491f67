// The host's ordinary meshes, which know nothing of vgeo.

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
}

@vertex
fn vertex(@location(0) position: vec3f) -> Varyings {
    return Varyings(camera.clip_from_eye * vec4f(position - camera.eye, 1.0), position);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let normal = normalize(cross(dpdy(in.position), dpdx(in.position)));
    let uv = vec2f(in.position.x, select(in.position.y, in.position.z, normal.y > 0.5));
    return lit(textureSample(textures, trilinear, uv, 2).rgb, normal);
}
