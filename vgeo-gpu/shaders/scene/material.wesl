// Materials, as `vgeo_format::MaterialOf` describes them. Colours are linear.

import package::scene::instance::VgeoInstance;
import package::scene::table::{
    VGEO_GEOMETRY_MATERIALS, VGEO_GEOMETRY_SLOT_COUNT, vgeo_table, vgeo_table_f32, vgeo_table_vec3f,
};

// The words of a material's record, which is `GpuMaterial`.
const VGEO_MATERIAL_BASE_COLOR = 0u;
const VGEO_MATERIAL_ID = 4u;
const VGEO_MATERIAL_FLAGS = 5u;
const VGEO_MATERIAL_ALPHA_CUTOFF = 6u;
const VGEO_MATERIAL_METALLIC = 7u;
const VGEO_MATERIAL_ROUGHNESS = 8u;
const VGEO_MATERIAL_EMISSIVE = 9u;
const VGEO_MATERIAL_NORMAL_SCALE = 12u;
const VGEO_MATERIAL_OCCLUSION_STRENGTH = 13u;
const VGEO_MATERIAL_IOR = 14u;
const VGEO_MATERIAL_SPECULAR = 15u;
const VGEO_MATERIAL_SPECULAR_COLOR = 16u;
const VGEO_MATERIAL_CLEARCOAT = 19u;
const VGEO_MATERIAL_CLEARCOAT_ROUGHNESS = 20u;
const VGEO_MATERIAL_CLEARCOAT_NORMAL_SCALE = 21u;
const VGEO_MATERIAL_TRANSMISSION = 22u;
const VGEO_MATERIAL_TEXTURES = 23u;

// The bits of a material's flags.
const VGEO_DOUBLE_SIDED = 1u;
const VGEO_ALPHA_MASK = 2u;
const VGEO_ALPHA_BLEND = 4u;
const VGEO_UNLIT = 8u;
// `specular_color` is then the reflectance, and `roughness` one minus the glossiness.
const VGEO_SPECULAR_GLOSSINESS = 16u;
const VGEO_TRANSMISSIVE = 32u;
// It uses more than glTF's core material, or the second UV set.
const VGEO_EXTENDED = 64u;

// The id of the material of slots that were given none.
const VGEO_DEFAULT_MATERIAL_ID = 0xffffffffu;

struct VgeoMaterial {
    base_color: vec4f,
    // The host's number for it.
    id: u32,
    // Where its record is in the table.
    address: u32,
    flags: u32,
    double_sided: u32,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    ior: f32,
    specular: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    transmission: f32,
    // Times the emissive strength.
    emissive: vec3f,
    specular_color: vec3f,
}

fn vgeo_material_address(instance: VgeoInstance, slot: u32) -> u32 {
    let slot_count = vgeo_table[instance.geometry + VGEO_GEOMETRY_SLOT_COUNT];
    return vgeo_table[instance.geometry + VGEO_GEOMETRY_MATERIALS + min(slot, slot_count)];
}

fn vgeo_material_flags(instance: VgeoInstance, slot: u32) -> u32 {
    return vgeo_table[vgeo_material_address(instance, slot) + VGEO_MATERIAL_FLAGS];
}

fn vgeo_base_color_at(address: u32) -> vec4f {
    return vec4f(vgeo_table_vec3f(address + VGEO_MATERIAL_BASE_COLOR), vgeo_table_f32(address + VGEO_MATERIAL_BASE_COLOR + 3u));
}

fn vgeo_material(instance: VgeoInstance, slot: u32) -> VgeoMaterial {
    return vgeo_material_at(vgeo_material_address(instance, slot), ~0u);
}

// The compiler drops the loads of fields that the caller does not use. `possible_flags` has every flag that the material may
// have, and where it is a constant, the compiler also drops the code for the others.
fn vgeo_material_at(at: u32, possible_flags: u32) -> VgeoMaterial {
    var material: VgeoMaterial;
    material.base_color = vgeo_base_color_at(at);
    material.id = vgeo_table[at + VGEO_MATERIAL_ID];
    material.address = at;
    material.flags = vgeo_table[at + VGEO_MATERIAL_FLAGS] & possible_flags;
    material.double_sided = material.flags & VGEO_DOUBLE_SIDED;
    material.alpha_cutoff = vgeo_table_f32(at + VGEO_MATERIAL_ALPHA_CUTOFF);
    material.metallic = vgeo_table_f32(at + VGEO_MATERIAL_METALLIC);
    material.roughness = vgeo_table_f32(at + VGEO_MATERIAL_ROUGHNESS);
    material.normal_scale = vgeo_table_f32(at + VGEO_MATERIAL_NORMAL_SCALE);
    material.occlusion_strength = vgeo_table_f32(at + VGEO_MATERIAL_OCCLUSION_STRENGTH);
    material.emissive = vgeo_table_vec3f(at + VGEO_MATERIAL_EMISSIVE);
    // The extensions' defaults, where they are not 0.
    material.ior = 1.5;
    material.specular = 1.0;
    material.specular_color = vec3f(1.0);
    material.clearcoat_normal_scale = 1.0;
    if (material.flags & VGEO_EXTENDED) != 0u {
        material.ior = vgeo_table_f32(at + VGEO_MATERIAL_IOR);
        material.specular = vgeo_table_f32(at + VGEO_MATERIAL_SPECULAR);
        material.specular_color = vgeo_table_vec3f(at + VGEO_MATERIAL_SPECULAR_COLOR);
        material.clearcoat = vgeo_table_f32(at + VGEO_MATERIAL_CLEARCOAT);
        material.clearcoat_roughness = vgeo_table_f32(at + VGEO_MATERIAL_CLEARCOAT_ROUGHNESS);
        material.clearcoat_normal_scale = vgeo_table_f32(at + VGEO_MATERIAL_CLEARCOAT_NORMAL_SCALE);
        material.transmission = vgeo_table_f32(at + VGEO_MATERIAL_TRANSMISSION);
    }
    return material;
}
