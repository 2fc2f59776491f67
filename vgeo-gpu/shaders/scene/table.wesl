// The table: records of geometries and materials, and after them each block's address by block id. `table.rs` fills it.

import package::scene::group::VGEO_GROUP;

@group(VGEO_GROUP) @binding(3) var<storage> vgeo_table: array<u32>;

// The words of a geometry's record.
// The id of its root block; 0, which is never resident, until it is open.
const VGEO_GEOMETRY_FIRST_BLOCK = 0u;
// How many material slots it was given.
const VGEO_GEOMETRY_SLOT_COUNT = 1u;
// The address of each slot's material, and then that of the default material, which stands for all later slots.
const VGEO_GEOMETRY_MATERIALS = 2u;

fn vgeo_table_f32(address: u32) -> f32 {
    return bitcast<f32>(vgeo_table[address]);
}

fn vgeo_table_vec3f(address: u32) -> vec3f {
    return vec3f(vgeo_table_f32(address), vgeo_table_f32(address + 1u), vgeo_table_f32(address + 2u));
}
