// From lit colours to displayed ones.
//
// A frame holds linear colours, premultiplied by coverage, which is in alpha. A negative alpha marks a colour that is
// shown exactly as it is, such as a diagnostic one.

import package::scene::color::vgeo_srgb_from_linear;

fn exact(color: vec3f, coverage: f32) -> vec4f {
    return vec4f(color * coverage, -coverage);
}

// Extended Reinhard on the brightest channel, which keeps hues.
fn compress(light: vec3f) -> vec3f {
    let peak = max(light.r, max(light.g, light.b));
    return saturate(light * (1.0 + peak / 9.0) / (0.75 + 0.75 * peak));
}

// A frame's texel in the display's range, still linear and premultiplied.
fn tone_map(texel: vec4f) -> vec4f {
    if texel.a <= 0.0 {
        return abs(texel);
    }
    return vec4f(compress(texel.rgb / texel.a), 1.0) * texel.a;
}

// What an 8-bit picture stores: sRGB with straight alpha.
fn encode(premultiplied: vec4f) -> vec4f {
    return vec4f(vgeo_srgb_from_linear(saturate(premultiplied.rgb / max(premultiplied.a, 1e-6))), premultiplied.a);
}
