// Composites translucent surfaces, front to back.

import package::post::tone_map::tone_map;
import package::shading::lit::Shaded;
import package::shading::look::look;

// What a surface does to the light from behind it: that is multiplied by `through`, and then `added` is added.
struct Blended {
    // Premultiplied by its coverage, which is in alpha. Tone mapping needs the colour without that factor.
    added: vec4f,
    through: vec3f,
}

fn opacity_of(through: vec3f) -> f32 {
    return 1.0 - (through.r + through.g + through.b) / 3.0;
}

fn blend(shaded: Shaded) -> Blended {
    let reflected = shaded.light.reflected;
    // A highlight on clear glass needs a coverage to carry it.
    let coverage = saturate(max(opacity_of(shaded.light.transmitted), max(reflected.r, max(reflected.g, reflected.b))));
    return Blended(vec4f(reflected, coverage) * shaded.alpha, mix(vec3f(1.0), shaded.light.transmitted, shaded.alpha));
}

// The tail has only a base colour. It takes the last layer's diffuse light, and what that layer reflects and emits besides.
fn blend_tail(tail: vec4f, last: Shaded) -> Blended {
    let besides = max(last.light.reflected - last.base_color * last.diffuse_light, vec3f(0.0));
    return Blended(vec4f(tail.rgb * last.diffuse_light + besides, 1.0) * tail.a, vec3f(1.0 - tail.a));
}

// The light of the surfaces so far. What is to be tone-mapped and what is to be shown as it is are summed apart.
struct Composite {
    lit: vec4f,
    exact: vec4f,
    through: vec3f,
}

fn add_behind(composite: ptr<function, Composite>, blended: Blended, is_exact: bool) {
    let added = vec4f((*composite).through, 1.0 - opacity_of((*composite).through)) * blended.added;
    if is_exact {
        (*composite).exact += added;
    } else {
        (*composite).lit += added;
    }
    (*composite).through *= blended.through;
}

// A frame's texel, as `post/tone_map.wesl` describes it.
fn texel_of(composite: Composite) -> vec4f {
    let sum = composite.lit + composite.exact;
    let opacity = opacity_of(composite.through);
    if look.is_hdr != 0u {
        return vec4f(sum.rgb, opacity);
    }
    let coverage = saturate(max(opacity, sum.a));
    if composite.exact.a == 0.0 {
        return vec4f(sum.rgb, coverage);
    }
    // A texel has one flag, so where both kinds meet, the lit part is tone-mapped here.
    return vec4f(tone_map(vec4f(composite.lit.rgb, saturate(composite.lit.a))).rgb + composite.exact.rgb, -coverage);
}
