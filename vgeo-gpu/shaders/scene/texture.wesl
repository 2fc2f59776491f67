// Samples streamed textures. `vgeo_format::texture::TileGrid` is the CPU twin of the numbering of tiles.
//
// The table gives each tile's cell in the atlas. A sample asks for the tile that it needs, and uses the nearest ancestor
// that is resident, or else the texture's mean. The hardware only filters bilinearly. Mip levels and anisotropy are done
// here: the atlas has no mips, and Mesa's software drivers take the direction of anisotropy from neighbouring threads, not
// from the given gradients, which is wrong at every seam.

import package::scene::camera::vgeo_camera;
import package::scene::cluster::vgeo_low_bits;
import package::scene::color::vgeo_linear_from_srgb;
import package::scene::feedback::vgeo_want;
import package::scene::group::VGEO_GROUP;
import package::scene::material::VGEO_MATERIAL_TEXTURES;
import package::scene::table::{vgeo_table, vgeo_table_vec3f};

@group(VGEO_GROUP) @binding(6) var vgeo_atlas: texture_2d_array<f32>;
// The same texels, decoded from sRGB before they are filtered.
@group(VGEO_GROUP) @binding(7) var vgeo_srgb_atlas: texture_2d_array<f32>;
@group(VGEO_GROUP) @binding(8) var vgeo_atlas_sampler: sampler;

const VGEO_TILE_TEXELS = 128u;
const VGEO_BORDER_TEXELS = 4u;
const VGEO_CELL_TEXELS = 136u;
const VGEO_ATLAS_COLUMNS = 8u;

// What a texture is for, as `vgeo_format::TextureRole` numbers it. A material's flags have a bit for each role that it has
// a texture for, from VGEO_ROLES_SHIFT up, and its bindings lie in that order.
const VGEO_ROLE_BASE_COLOR = 0u;
const VGEO_ROLE_METALLIC_ROUGHNESS = 1u;
const VGEO_ROLE_NORMAL = 2u;
const VGEO_ROLE_OCCLUSION = 3u;
const VGEO_ROLE_EMISSIVE = 4u;
const VGEO_ROLE_SPECULAR = 5u;
const VGEO_ROLE_SPECULAR_COLOR = 6u;
const VGEO_ROLE_CLEARCOAT = 7u;
const VGEO_ROLE_CLEARCOAT_ROUGHNESS = 8u;
const VGEO_ROLE_CLEARCOAT_NORMAL = 9u;
const VGEO_ROLE_SPECULAR_GLOSSINESS = 10u;
const VGEO_ROLE_TRANSMISSION = 11u;
const VGEO_ROLES_SHIFT = 8u;

// The words of a binding's record, which is `GpuTextureBinding`.
const VGEO_BINDING_SIZE = 0u;
const VGEO_BINDING_MEAN = 1u;
const VGEO_BINDING_FLAGS = 2u;
const VGEO_BINDING_TRANSFORM = 3u;
const VGEO_BINDING_FIRST_TILES = 9u;
const VGEO_BINDING_WORDS = 19u;

// The bits of a binding's flags. Between them lie the wrap modes of u and of v, the mip tail's level and the last level.
const VGEO_BINDING_SRGB = 1u;
const VGEO_BINDING_NEAREST = 2u;
const VGEO_BINDING_SECOND_UV = 4u;
const VGEO_BINDING_TRANSFORMED = 8u;
const VGEO_BINDING_COVERAGE_MIPS = 0x10000u;
const VGEO_WRAP_SHIFT = 4u;
const VGEO_TAIL_LEVEL_SHIFT = 8u;
const VGEO_LAST_LEVEL_SHIFT = 12u;
const VGEO_WRAP_REPEAT = 0u;
const VGEO_WRAP_CLAMP = 1u;

// A footprint that is longer than this many times its width takes a coarser level.
const VGEO_MAX_ANISOTROPY = 6.0;
// Two levels are blended only over this part of the way from one to the next. Elsewhere one sample is enough.
const VGEO_BLEND_START = 0.3;
const VGEO_BLEND_END = 0.8;

// TAA's jitter filters over a pixel itself, so under it a sample's footprint is this share of the pixel's.
const VGEO_JITTERED_FOOTPRINT = 0.71;

// Texture coordinates, and their change over one pixel to the right and one down.
struct VgeoUv {
    uv: vec2f,
    dx: vec2f,
    dy: vec2f,
}

fn vgeo_has_texture(flags: u32, role: u32) -> bool {
    return ((flags >> (VGEO_ROLES_SHIFT + role)) & 1u) != 0u;
}

// The address of a material's binding for a role that it has a texture for.
fn vgeo_binding(material_address: u32, flags: u32, role: u32) -> u32 {
    let earlier = countOneBits(vgeo_low_bits(flags >> VGEO_ROLES_SHIFT, role));
    return vgeo_table[material_address + VGEO_MATERIAL_TEXTURES] + earlier * VGEO_BINDING_WORDS;
}

fn vgeo_is_on_second_uv(binding: u32) -> bool {
    return (vgeo_table[binding + VGEO_BINDING_FLAGS] & VGEO_BINDING_SECOND_UV) != 0u;
}

// Where a level's border starts in the mip tail's cell; `TAIL_ORIGINS` in Rust.
fn vgeo_tail_origin(index: u32) -> vec2u {
    return select(vec2u(select(0u, 32u + 40u * index, index > 0u), 0u), vec2u(24u + 16u * index, 40u), index >= 3u);
}

// A sample that is about to be taken: its coordinates are transformed and wrapped, and its level is chosen.
struct VgeoLookup {
    binding: u32,
    flags: u32,
    // Level 0's size, less one.
    last_texel: vec2u,
    uv: vec2f,
    unwrapped_uv: vec2f,
    // The long axis of the pixel's footprint, in UV units.
    axis: vec2f,
    lod: f32,
}

fn vgeo_lookup(binding: u32, given: VgeoUv) -> VgeoLookup {
    let flags = vgeo_table[binding + VGEO_BINDING_FLAGS];
    let size = vgeo_table[binding + VGEO_BINDING_SIZE];
    let last_texel = vec2u(size & 0xffffu, size >> 16u);
    var at = given;
    if (flags & VGEO_BINDING_TRANSFORMED) != 0u {
        let first = vgeo_table_vec3f(binding + VGEO_BINDING_TRANSFORM);
        let rest = vgeo_table_vec3f(binding + VGEO_BINDING_TRANSFORM + 3u);
        let axes = mat2x2f(first.xy, vec2f(first.z, rest.x));
        at = VgeoUv(axes * at.uv + rest.yz, axes * at.dx, axes * at.dy);
    }
    let wrap = (vec2u(flags) >> vec2u(VGEO_WRAP_SHIFT, VGEO_WRAP_SHIFT + 2u)) & vec2u(3u);
    let mirrored = 1.0 - abs(2.0 * fract(0.5 * at.uv) - 1.0);
    let wrapped = select(select(mirrored, saturate(at.uv), wrap == vec2u(VGEO_WRAP_CLAMP)), fract(at.uv), wrap == vec2u(VGEO_WRAP_REPEAT));

    if any(vgeo_camera.jitter != vec2f(0.0)) {
        at = VgeoUv(at.uv, at.dx * VGEO_JITTERED_FOOTPRINT, at.dy * VGEO_JITTERED_FOOTPRINT);
    }
    // The pixel's footprint is about a parallelogram. Its width is its area over its length.
    let dx = at.dx * vec2f(last_texel + 1u);
    let dy = at.dy * vec2f(last_texel + 1u);
    let length = sqrt(max(max(dot(dx, dx), dot(dy, dy)), 1e-12));
    let width = max(abs(dx.x * dy.y - dx.y * dy.x) / length, length / VGEO_MAX_ANISOTROPY);
    let axis = select(at.dy, at.dx, dot(dx, dx) > dot(dy, dy));
    return VgeoLookup(binding, flags, last_texel, wrapped, at.uv, axis, clamp(log2(width), -8.0, 20.0));
}

// The finer of the two levels that a sample blends.
fn vgeo_finer_level(lookup: VgeoLookup) -> u32 {
    return u32(max(lookup.lod + (1.0 - VGEO_BLEND_END), 0.0));
}

struct VgeoLevelSample {
    value: vec4f,
    // The level that it came from.
    level: u32,
}

// Samples one level, or the nearest coarser one that is resident. It asks for the tiles on the way.
fn vgeo_sample_level(lookup: VgeoLookup, first_level: u32) -> VgeoLevelSample {
    let flags = lookup.flags;
    let tail_level = (flags >> VGEO_TAIL_LEVEL_SHIFT) & 15u;
    let last_level = (flags >> VGEO_LAST_LEVEL_SHIFT) & 15u;
    let repeats = ((vec2u(flags) >> vec2u(VGEO_WRAP_SHIFT, VGEO_WRAP_SHIFT + 2u)) & vec2u(3u)) == vec2u(VGEO_WRAP_REPEAT);
    var level = first_level;
    var cell = 0u;
    var size: vec2f;
    var texel: vec2f;
    var tile: vec2u;
    // The last level is the mean, and needs no tile.
    for (; level < last_level; level++) {
        let last_texel = lookup.last_texel >> vec2u(level);
        size = vec2f(last_texel + 1u);
        texel = lookup.uv * size;
        tile = min(vec2u(texel), last_texel) / VGEO_TILE_TEXELS;
        let first_tile = vgeo_table[lookup.binding + VGEO_BINDING_FIRST_TILES + min(level, tail_level)];
        let block = first_tile + tile.y * (last_texel.x / VGEO_TILE_TEXELS + 1u) + tile.x;
        cell = vgeo_table[vgeo_camera.blocks_start + block];
        // Its priority is the size in pixels of the texels that would be drawn without it. The tail falls back on the mean,
        // so it counts as a few levels.
        let fallback_level = max(level + 1u, select(0u, tail_level + 3u, level >= tail_level));
        vgeo_want(block, exp2(f32(fallback_level) - lookup.lod));
        if cell != 0u || level >= tail_level {
            break;
        }
    }
    if cell == 0u {
        let mean = unpack4x8unorm(vgeo_table[lookup.binding + VGEO_BINDING_MEAN]);
        let is_srgb = (flags & VGEO_BINDING_SRGB) != 0u;
        return VgeoLevelSample(select(mean, vec4f(vgeo_linear_from_srgb(mean.rgb), mean.a), is_srgb), last_level);
    }

    // Samples lie along the footprint, about as far apart as it is wide, and no farther out than the border reaches.
    let axis = lookup.axis * size;
    let length = max(sqrt(dot(axis, axis)), 1e-6);
    let width = max(exp2(lookup.lod - f32(level)), 1.0);
    let count = clamp(ceil(length / width - 0.25), 1.0, VGEO_MAX_ANISOTROPY);
    let span = clamp(length - 1.0, 0.0, f32(2u * VGEO_BORDER_TEXELS - 1u));
    let step = axis * (min(span / max(count - 1.0, 1.0), length / count) / length);
    if (flags & VGEO_BINDING_NEAREST) != 0u && level == 0u && count == 1.0 && lookup.lod <= 0.0 {
        texel = min(floor(texel), size - 1.0) + 0.5;
    }

    let index = cell - 1u;
    let corner = vec2u(index % VGEO_ATLAS_COLUMNS, index / VGEO_ATLAS_COLUMNS % VGEO_ATLAS_COLUMNS) * VGEO_CELL_TEXELS;
    let origin = vec2f(corner + VGEO_BORDER_TEXELS + vgeo_tail_origin(max(level, tail_level) - tail_level));
    let layer = index / (VGEO_ATLAS_COLUMNS * VGEO_ATLAS_COLUMNS);
    // From here on, positions count from the tile's first texel. Borders hold what repeating would show, so along an axis
    // that does not repeat, samples stay inside the image.
    let first_texel = vec2f(tile * VGEO_TILE_TEXELS);
    let least = select(0.5 - first_texel, vec2f(-1e6), repeats);
    let greatest = select(size - 0.5 - first_texel, vec2f(1e6), repeats);
    var position = texel - first_texel - step * 0.5 * (count - 1.0);
    var sum = vec4f(0.0);
    for (var tap = 0u; tap < min(u32(count), u32(VGEO_MAX_ANISOTROPY)); tap++) {
        // Snapped to the 8 bits that samplers keep, so that rounding does not depend on where the tile is in the atlas.
        let uv = (origin + round(clamp(position, least, greatest) * 256.0) / 256.0) / vgeo_camera.atlas_size;
        if (flags & VGEO_BINDING_SRGB) != 0u {
            sum += textureSampleLevel(vgeo_srgb_atlas, vgeo_atlas_sampler, uv, layer, 0.0);
        } else {
            sum += textureSampleLevel(vgeo_atlas, vgeo_atlas_sampler, uv, layer, 0.0);
        }
        position += step;
    }
    return VgeoLevelSample(sum / count, level);
}

// A filtered, linear sample of a binding's texture. It asks for the tiles that it needs.
fn vgeo_sample(binding: u32, at: VgeoUv) -> vec4f {
    let lookup = vgeo_lookup(binding, at);
    let lod = max(lookup.lod + (1.0 - VGEO_BLEND_END), 0.0);
    let coarser_share = saturate((fract(lod) - 1.0) / (VGEO_BLEND_END - VGEO_BLEND_START) + 1.0);
    var sum = vec4f(0.0);
    // A loop, so that the code for one level is compiled once.
    for (var tap = 0u; tap <= u32(coarser_share > 0.0); tap++) {
        let share = select(1.0 - coarser_share, coarser_share, tap == 1u);
        sum += vgeo_sample_level(lookup, vgeo_finer_level(lookup) + tap).value * share;
    }
    return sum;
}
