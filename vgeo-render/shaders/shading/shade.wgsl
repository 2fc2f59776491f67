// Shades each pixel once: sun and sky light, or a diagnostic colour.

@group(2) @binding(1) var occlusion: texture_2d<f32>;
// The cascades' reversed depths, side by side.
@group(2) @binding(2) var shadow_map: texture_2d<f32>;
@group(2) @binding(3) var<storage> overdraw: array<u32>;
// sRGB-encoded.
@group(2) @binding(4) var frame: texture_storage_2d<rgba8unorm, write>;
@group(2) @binding(5) var motion: texture_storage_2d<rg32float, write>;

const SUN = vec3f(2.5, 2.2, 1.8);
const ZENITH = vec3f(0.16, 0.32, 0.72);
const HORIZON = vec3f(0.62, 0.72, 0.86);
const SKY_LIGHT = vec3f(0.36, 0.43, 0.56);
const GROUND_LIGHT = vec3f(0.27, 0.22, 0.17);
const SHADOW_TAPS = 6u;

fn sky(ray: vec3f) -> vec3f {
    let above = mix(HORIZON, ZENITH, 1.0 - exp(-3.5 * max(ray.y, 0.0)));
    let glow = pow(saturate(dot(ray, look.toward_sun)), 24.0);
    return mix(above + 0.2 * SUN * glow, 0.4 * HORIZON, 1.0 - exp(-5.0 * max(-ray.y, 0.0)));
}

fn openness(pixel: vec2u, depth: f32) -> f32 {
    if look.has_occlusion == 0u {
        return 1.0;
    }
    var sum = vec2f(0.0);
    for (var tap = 0u; tap < 16u; tap++) {
        let at = clamp(vec2i(pixel + vec2u(tap % 4u, tap / 4u)) - 1, vec2i(0), vec2i(vgeo_camera.size) - 1);
        let neighbour = textureLoad(occlusion, at, 0).xy;
        sum += vec2f(neighbour.x, 1.0) * saturate(1.0 - 25.0 * abs(neighbour.y / depth - 1.0));
    }
    return sum.x / sum.y;
}

fn sunlit_share(pixel: vec2u, surface: VgeoSurface) -> f32 {
    let side = f32(textureDimensions(shadow_map).y);
    for (var cascade = 0u; cascade < CASCADES * look.has_shadows; cascade++) {
        // The sun's cut and the camera's may each be off the source by their tau, so the point is lifted clear of both.
        let lift = 2.2 * look.cascade_texels[cascade] + look.tau * pixel_size_at(surface.position);
        let lifted = surface.position + lift * (surface.normal + 0.5 * look.toward_sun);
        let clip = look.cascade_from_eye[cascade] * vec4f(lifted, 1.0);
        let edge = max(abs(clip.x), abs(clip.y));
        if edge < 0.99 && clip.z > 0.0 {
            let texel = (clip.xy * vec2f(0.5, -0.5) + vec2f(0.5 + f32(cascade), 0.5)) * side;
            var lit = 0.0;
            for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
                lit += f32(textureLoad(shadow_map, vec2i(texel + 1.6 * spiral(tap, SHADOW_TAPS, dither(pixel))), 0).x <= clip.z);
            }
            return mix(lit / f32(SHADOW_TAPS), 1.0, f32(cascade == CASCADES - 1u) * smoothstep(0.85, 0.99, edge));
        }
    }
    return 1.0;
}

// Extended Reinhard on the brightest channel, which keeps hues, and then the sRGB curve.
fn display(light: vec3f) -> vec4f {
    let exposed = max(light * look.exposure, vec3f(0.0));
    let peak = max(exposed.r, max(exposed.g, exposed.b));
    let mapped = saturate(exposed * (1.0 + peak / 9.0) / (0.75 + 0.75 * peak));
    return vec4f(select(1.055 * pow(mapped, vec3f(1.0 / 2.4)) - 0.055, 12.92 * mapped, mapped <= vec3f(0.0031308)), 1.0);
}

fn base_color(surface: VgeoSurface) -> vec3f {
    // Real surfaces reflect far less than white, which is what every untextured material says. Dimming the brightest
    // most keeps their shape readable.
    let stated = surface.material.base_color.rgb * surface.color.rgb;
    let color = stated * 0.72 / (1.0 + max(stated.r, max(stated.g, stated.b)));
    return select(color, mix(color, vec3f(0.45, 0.03, 0.3), 0.7), look.tints_mirrored != 0u && vgeo_is_mirrored(surface.drawn.instance));
}

fn store(pixel: vec2u, color: vec4f, moved: vec2f) {
    textureStore(frame, pixel, color);
    if look.has_motion != 0u {
        textureStore(motion, pixel, vec4f(moved, 0.0, 0.0));
    }
}

// Says whether the pixel is done with, being outside the picture or showing the sky.
fn store_sky(pixel: vec2u) -> bool {
    if any(pixel >= vgeo_camera.size) {
        return true;
    }
    if vgeo_depth(pixel) > 0.0 {
        return false;
    }
    let center = vec2f(pixel) + 0.5;
    let ray = view_ray(center);
    store(pixel, display(sky(ray)), vgeo_motion(center, vec4f(ray, 0.0)));
    return true;
}

@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if store_sky(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    let open = openness(id.xy, vgeo_depth(id.xy));
    var light = mix(GROUND_LIGHT, SKY_LIGHT, 0.5 + 0.5 * surface.normal.y) * open;
    let facing = dot(surface.normal, look.toward_sun);
    if facing > 0.0 {
        light += SUN * facing * sunlit_share(id.xy, surface) * (0.7 + 0.3 * open);
    }
    let clear = exp(-look.haze * length(surface.position));
    store(id.xy, display(mix(HORIZON, base_color(surface) * light, clear)), surface.motion);
}

const COLORS_CLUSTER = 1u;
const COLORS_LEVEL = 2u;
const COLORS_PAGE = 3u;
const COLORS_INSTANCE = 4u;
const COLORS_TRIANGLE = 5u;
const COLORS_NORMALS = 6u;
const COLORS_OVERDRAW = 7u;
const COLORS_CLAMPED = 8u;

fn scramble(seed: u32) -> u32 {
    let mixed = (seed ^ (seed >> 16u)) * 0x7feb352du;
    let again = (mixed ^ (mixed >> 15u)) * 0x846ca68bu;
    return again ^ (again >> 16u);
}

fn random_color(seed: u32) -> vec3f {
    return 0.2 + 0.8 * unpack4x8unorm(scramble(seed + 1u)).rgb;
}

// Blue at 0, through green, to red at 1.
fn heat(share: f32) -> vec3f {
    return saturate(1.5 - abs(4.0 * saturate(share) - vec3f(3.2, 2.0, 0.8)));
}

@compute @workgroup_size(8, 8)
fn diagnose(@builtin(global_invocation_id) id: vec3u) {
    if store_sky(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    let cluster = surface.drawn.cluster;
    let page = vgeo_pool[cluster.address + VGEO_CLUSTER_PAGE];
    // From what the cluster is, not from where it lies in the pool, so that it keeps its colour.
    let origin = bitcast<vec3u>(cluster.origin);
    let name = scramble(origin.x + scramble(origin.y + scramble(origin.z + scramble(page + cluster.vertex_count * 65536u))));
    var relief = 0.65 + 0.35 * dot(surface.normal, look.toward_sun);
    var color: vec3f;
    switch look.colors {
        case COLORS_CLUSTER: { color = random_color(name); }
        case COLORS_LEVEL: { color = heat(1.0 - f32(cluster.level % 12u) / 11.0); }
        case COLORS_PAGE: { color = random_color(page); }
        case COLORS_INSTANCE: { color = random_color(surface.drawn.instance_index); }
        case COLORS_TRIANGLE: { color = random_color(name + surface.triangle); }
        case COLORS_NORMALS: { color = 0.5 + 0.5 * surface.normal; relief = 1.0; }
        case COLORS_OVERDRAW: { color = heat(f32(overdraw[id.y * vgeo_camera.size.x + id.x] - 1u) / 7.0); relief = 1.0; }
        case COLORS_CLAMPED, default: { color = select(vec3f(0.8), vec3f(1.0, 0.15, 0.1), surface.drawn.clamped); }
    }
    store(id.xy, vec4f(color * relief, 1.0), surface.motion);
}
