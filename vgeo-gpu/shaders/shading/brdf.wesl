// glTF's metallic-roughness model, under the sun and the ambient light.
//
// Light that bounces between microfacets is added back (Fdez-Agüera), and the diffuse lobe gets only what the specular one
// does not reflect, so a white surface under even light is white at any roughness.

import package::environment::ggx::{PI, ggx_distribution, ggx_visibility};
import package::scene::material::{VGEO_SPECULAR_GLOSSINESS, VgeoMaterial};
import package::shading::ambient::{ambient_diffuse, ambient_specular};
import package::shading::look::look;
import package::shading::sky::bilinear;
import package::surface::inputs::VgeoInputs;

// By the square root of n·v and by the roughness: the shares of even light that GGX reflects for each unit of f0, and of f90.
@group(2) @binding(9) var reflectance_table: texture_2d<f32>;

// The sun is a point, and a perfect mirror would not show it at all.
const MIN_SUN_ROUGHNESS = 0.08;
const CLEARCOAT_F0 = 0.04;

// The light that reaches a surface.
struct Incoming {
    // The sun's, after shadows.
    sun: vec3f,
    // The share of the ambient light that is not occluded.
    ambient_share: f32,
}

// What a surface sends to the eye, and the share of the light from behind it that it lets through.
struct Outgoing {
    reflected: vec3f,
    transmitted: vec3f,
}

fn reflectance_terms(n_dot_v: f32, roughness: f32) -> vec2f {
    // The first and the last texel's centres stand for 0 and 1.
    let side = f32(textureDimensions(reflectance_table).x);
    let uv = (vec2f(sqrt(n_dot_v), roughness) * (side - 1.0) + 0.5) / side;
    return textureSampleLevel(reflectance_table, bilinear, uv, 0.0).xy;
}

// What further bounces between microfacets multiply a specular lobe by.
fn multiple_scattering(f0: vec3f, f90: f32, terms: vec2f) -> vec3f {
    let mean_fresnel = f0 + (f90 - f0) / 21.0;
    return 1.0 / (1.0 - (1.0 - terms.x - terms.y) * mean_fresnel);
}

// The sun's specular lobe without its Fresnel factor, and Schlick's weight of f90 in that factor.
fn sun_specular(normal: vec3f, toward_eye: vec3f, n_dot_v: f32, roughness: f32) -> vec2f {
    let sum = toward_eye + look.toward_sun;
    let half_vector = sum * inverseSqrt(max(dot(sum, sum), 1e-8));
    let n_dot_l = saturate(dot(normal, look.toward_sun));
    let alpha = max(roughness * roughness, MIN_SUN_ROUGHNESS * MIN_SUN_ROUGHNESS);
    let lobe = ggx_distribution(saturate(dot(normal, half_vector)), alpha) * ggx_visibility(n_dot_l, n_dot_v, alpha);
    let grazing = 1.0 - saturate(dot(toward_eye, half_vector));
    return vec2f(PI * lobe * n_dot_l, grazing * grazing * grazing * grazing * grazing);
}

fn shade_surface(material: VgeoMaterial, inputs: VgeoInputs, toward_eye: vec3f, incoming: Incoming) -> Outgoing {
    let base = inputs.base_color.rgb;
    let roughness = saturate(inputs.roughness);
    var metallic = saturate(inputs.metallic);
    let reflectance = (material.ior - 1.0) / (material.ior + 1.0);
    var f0 = min(reflectance * reflectance * inputs.specular_color, vec3f(1.0)) * inputs.specular;
    var f90 = inputs.specular;
    if (material.flags & VGEO_SPECULAR_GLOSSINESS) != 0u {
        f0 = min(inputs.specular_color, vec3f(1.0));
        f90 = 1.0;
        metallic = 0.0;
    }

    // A dielectric and a metal are shaded apart, and mixed. Each has a reflectance facing the eye, and one at grazing angles.
    let n_dot_v = clamp(dot(inputs.normal, toward_eye), 1e-4, 1.0);
    let terms = reflectance_terms(n_dot_v, roughness);
    let metal_f0 = min(base, vec3f(1.0));
    let dielectric_gain = multiple_scattering(f0, f90, terms) * (1.0 - metallic);
    let metal_gain = multiple_scattering(metal_f0, 1.0, terms) * metallic;
    let facing = f0 * dielectric_gain + metal_f0 * metal_gain;
    let grazing = f90 * dielectric_gain + metal_gain;
    let dielectric_albedo = (f0 * terms.x + f90 * terms.y) * dielectric_gain;
    let unreflected = base * max(1.0 - metallic - max(dielectric_albedo.r, max(dielectric_albedo.g, dielectric_albedo.b)), 0.0);

    // Baked and screen-space occlusion find the same creases, so their product would darken those twice.
    let ambient_share = min(incoming.ambient_share, inputs.occlusion);
    let sun = sun_specular(inputs.normal, toward_eye, n_dot_v, roughness);
    let diffuse = ambient_diffuse(inputs.normal) * ambient_share + incoming.sun * saturate(dot(inputs.normal, look.toward_sun));
    let specular = (facing * terms.x + grazing * terms.y) * ambient_specular(inputs.normal, toward_eye, roughness) * ambient_share
        + mix(facing, grazing, sun.y) * sun.x * incoming.sun;
    let transmission = saturate(inputs.transmission);
    var outgoing = Outgoing(unreflected * (1.0 - transmission) * diffuse + specular + inputs.emissive, unreflected * transmission);

    if inputs.clearcoat > 0.0 {
        let normal = inputs.clearcoat_normal;
        let coat_roughness = saturate(inputs.clearcoat_roughness);
        let coat_n_dot_v = clamp(dot(normal, toward_eye), 1e-4, 1.0);
        let albedo = dot(reflectance_terms(coat_n_dot_v, coat_roughness), vec2f(CLEARCOAT_F0, 1.0));
        let coat_sun = sun_specular(normal, toward_eye, coat_n_dot_v, coat_roughness);
        let coat = albedo * ambient_specular(normal, toward_eye, coat_roughness) * ambient_share
            + mix(CLEARCOAT_F0, 1.0, coat_sun.y) * coat_sun.x * incoming.sun;
        let through = 1.0 - saturate(inputs.clearcoat) * albedo;
        outgoing = Outgoing(outgoing.reflected * through + saturate(inputs.clearcoat) * coat, outgoing.transmitted * through);
    }
    return outgoing;
}
