// From lit colours to displayed ones.
//
// A frame holds linear colours, premultiplied by coverage, which is in alpha. A negative alpha marks a colour that is
// shown exactly as it is, such as an unlit material's.

import package::scene::color::vgeo_srgb_from_linear;

fn exact(color: vec3f, coverage: f32) -> vec4f {
    return vec4f(color * coverage, -coverage);
}

// Khronos PBR Neutral. Below the knee, a colour only loses the 4% that a dielectric's specular lobe adds to it, so a surface
// under even white light shows its base colour. Above it, brightness is compressed, and the colour fades toward white.
fn compress(light: vec3f) -> vec3f {
    const F0 = 0.04;
    const KNEE = 0.8 - F0;
    const DESATURATION = 0.15;
    let darkest = min(light.r, min(light.g, light.b));
    let color = light - select(F0, darkest - darkest * darkest / (4.0 * F0), darkest < 2.0 * F0);
    let peak = max(color.r, max(color.g, color.b));
    if peak <= KNEE {
        return color;
    }
    let compressed = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3f(compressed), color * (compressed / peak), 1.0 / (DESATURATION * (peak - compressed) + 1.0));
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
