// Composites translucent surfaces, front to back.

import package::post::tone_map::compress;
import package::shading::lit::Shaded;
import package::shading::look::look;

// What a surface does to the light from behind it: that is multiplied by `through`, and then `added` is added.
struct Blended {
    added: vec3f,
    through: vec3f,
}

fn blend(shaded: Shaded) -> Blended {
    return Blended(shaded.light.reflected * shaded.alpha, mix(vec3f(1.0), shaded.light.transmitted, shaded.alpha));
}

// The tail has only a base colour. It takes the last layer's diffuse light, and what that layer reflects and emits besides.
fn blend_tail(tail: vec4f, last: Shaded) -> Blended {
    let besides = max(last.light.reflected - last.base_color * last.diffuse_light, vec3f(0.0));
    return Blended((tail.rgb * last.diffuse_light + besides) * tail.a, vec3f(1.0 - tail.a));
}

// The light of the surfaces so far. What is to be tone-mapped and what is to be shown as it is are summed apart.
struct Composite {
    lit: vec3f,
    exact: vec3f,
    through: vec3f,
}

fn add_behind(composite: ptr<function, Composite>, blended: Blended, is_exact: bool) {
    if is_exact {
        (*composite).exact += (*composite).through * blended.added;
    } else {
        (*composite).lit += (*composite).through * blended.added;
    }
    (*composite).through *= blended.through;
}

// A frame's texel, as `post/tone_map.wesl` describes it.
fn texel_of(composite: Composite) -> vec4f {
    let sum = composite.lit + composite.exact;
    // Over a transparent background, a highlight on clear glass needs an alpha to carry it.
    let opacity = 1.0 - (composite.through.r + composite.through.g + composite.through.b) / 3.0;
    let coverage = saturate(max(opacity, max(sum.r, max(sum.g, sum.b))));
    if look.is_hdr != 0u {
        return vec4f(sum, opacity);
    }
    if all(composite.exact == vec3f(0.0)) {
        return vec4f(sum, coverage);
    }
    // A texel has one flag, so where both kinds meet, the lit part is tone-mapped here.
    return vec4f(compress(composite.lit) + composite.exact, -coverage);
}
