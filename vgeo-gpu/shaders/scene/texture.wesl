// Samples streamed textures. `vgeo_format::texture::TileGrid` is the CPU twin of the numbering of tiles.
//
// The table gives each tile's cell in the atlas. A sample asks for the tile that it needs, and uses the nearest ancestor
// that is resident, or else the texture's mean. The hardware only filters bilinearly. Mip levels and anisotropy are done
// here: the atlas has no mips, and Mesa's software drivers take the direction of anisotropy from neighbouring threads, not
// from the given gradients, which is wrong at every seam.

import package::scene::camera::vgeo_camera;
import package::scene::cluster::vgeo_low_bits;
import package::scene::color::vgeo_linear_from_srgb;
import package::scene::feedback::{vgeo_priority_bits, vgeo_priority_so_far, vgeo_raise_priority};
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
// Set in a lookup's flags, if its tiles are to be asked for provisionally.
const VGEO_LOOKUP_PROVISIONAL = 0x80000000u;
const VGEO_WRAP_SHIFT = 4u;
const VGEO_TAIL_LEVEL_SHIFT = 8u;
const VGEO_LAST_LEVEL_SHIFT = 12u;
const VGEO_WRAP_REPEAT = 0u;
const VGEO_WRAP_CLAMP = 1u;

// A *stack* is a run of a material's bindings that have one size and one sampling. A pixel falls in the same place in all of
// them, so they are sampled together. Only the first roles stack, and a *slot* of a stack is one of those roles.
const VGEO_STACK_SLOTS = 5u;
// In a binding's flags, a bit for each slot of the stack that starts with it, and one for each of those that is sRGB.
const VGEO_STACK_SHIFT = 17u;
const VGEO_SRGB_STACK_SHIFT = 22u;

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

// Where a pixel falls in a texture: its coordinates are transformed and wrapped, and its footprint is measured.
struct VgeoLookup {
    flags: u32,
    // Level 0's size, less one.
    last_texel: vec2u,
    uv: vec2f,
    unwrapped_uv: vec2f,
    // The long axis of the pixel's footprint, in UV units.
    axis: vec2f,
    lod: f32,
}

fn vgeo_wrap_modes(flags: u32) -> vec2u {
    return (vec2u(flags) >> vec2u(VGEO_WRAP_SHIFT, VGEO_WRAP_SHIFT + 2u)) & vec2u(3u);
}

fn vgeo_repeats_both_ways(flags: u32) -> bool {
    return (flags & (15u << VGEO_WRAP_SHIFT)) == 0u;
}

// The footprint is taken to be at least `least_aspect` times as wide as it is long.
fn vgeo_lookup(binding: u32, given: VgeoUv, least_aspect: f32) -> VgeoLookup {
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
    var wrapped = fract(at.uv);
    if !vgeo_repeats_both_ways(flags) {
        let wrap = vgeo_wrap_modes(flags);
        let mirrored = 1.0 - abs(2.0 * fract(0.5 * at.uv) - 1.0);
        wrapped = select(select(mirrored, saturate(at.uv), wrap == vec2u(VGEO_WRAP_CLAMP)), wrapped, wrap == vec2u(VGEO_WRAP_REPEAT));
    }

    // The pixel's footprint is about a parallelogram. Its width is its area over its length.
    let scale = select(1.0, VGEO_JITTERED_FOOTPRINT, any(vgeo_camera.jitter != vec2f(0.0)));
    let dx = at.dx * vec2f(last_texel + 1u);
    let dy = at.dy * vec2f(last_texel + 1u);
    let length_squared = max(max(dot(dx, dx), dot(dy, dy)), 1e-12);
    let least_area = length_squared * max(least_aspect, 1.0 / VGEO_MAX_ANISOTROPY);
    let width = max(abs(dx.x * dy.y - dx.y * dy.x), least_area) * inverseSqrt(length_squared);
    let axis = select(at.dy, at.dx, dot(dx, dx) > dot(dy, dy));
    return VgeoLookup(flags, last_texel, wrapped, at.uv, axis * scale, clamp(log2(width * scale), -8.0, 20.0));
}

// The finer of the two levels that a sample blends.
fn vgeo_finer_level(lookup: VgeoLookup) -> u32 {
    return u32(max(lookup.lod + (1.0 - VGEO_BLEND_END), 0.0));
}

// The coarser level's share of that blend.
fn vgeo_coarser_share(lookup: VgeoLookup) -> f32 {
    let lod = max(lookup.lod + (1.0 - VGEO_BLEND_END), 0.0);
    return saturate((fract(lod) - 1.0) / (VGEO_BLEND_END - VGEO_BLEND_START) + 1.0);
}

fn vgeo_tail_level(flags: u32) -> u32 {
    return (flags >> VGEO_TAIL_LEVEL_SHIFT) & 15u;
}

// The level of one texel, which is the texture's mean and needs no tile.
fn vgeo_last_level(flags: u32) -> u32 {
    return (flags >> VGEO_LAST_LEVEL_SHIFT) & 15u;
}

// The bilinear samples that a lookup takes in one level. They lie on a line, in one tile.
struct VgeoTaps {
    // The tile's number within its level, and its priority's bits.
    tile: u32,
    priority: u32,
    count: f32,
    // In texels from the corner of the tile's cell.
    first: vec2f,
    step: vec2f,
}

fn vgeo_taps(lookup: VgeoLookup, level: u32) -> VgeoTaps {
    let flags = lookup.flags;
    let last_texel = lookup.last_texel >> vec2u(level);
    let size = vec2f(last_texel + 1u);
    var first = lookup.uv * size;
    let tile = min(vec2u(first), last_texel) / VGEO_TILE_TEXELS;
    let texel_pixels = exp2(f32(level) - lookup.lod);

    // Taps lie along the footprint, about as far apart as it is wide, and no farther out than the border reaches.
    let axis = lookup.axis * size;
    let length = length(axis);
    let count = clamp(ceil(length * min(texel_pixels, 1.0) - 0.25), 1.0, VGEO_MAX_ANISOTROPY);
    var span = vec2f(0.0);
    if count > 1.0 {
        span = axis * (min(length - max(length / count, 1.0), f32(2u * VGEO_BORDER_TEXELS - 1u)) / length);
        first -= 0.5 * span;
    } else if (flags & VGEO_BINDING_NEAREST) != 0u && level == 0u && lookup.lod <= 0.0 {
        first = min(floor(first), size - 1.0) + 0.5;
    }
    if !vgeo_repeats_both_ways(flags) {
        // Borders hold what repeating would show, so along an axis that does not repeat, taps stay inside the image.
        let margin = select(vec2f(0.5), vec2f(-1e6), vgeo_wrap_modes(flags) == vec2u(VGEO_WRAP_REPEAT));
        let last = clamp(first + span, margin, size - margin);
        first = clamp(first, margin, size - margin);
        span = last - first;
    }

    // A tile's priority is the size in pixels of the texels that would be drawn without it.
    var priority = 2.0 * texel_pixels;
    first += f32(VGEO_BORDER_TEXELS) - vec2f(tile * VGEO_TILE_TEXELS);
    if level >= vgeo_tail_level(flags) {
        let index = level - vgeo_tail_level(flags);
        first += vec2f(vgeo_tail_origin(index));
        // The tail falls back on the mean, so it counts as a few levels.
        priority *= f32(max(4u >> index, 1u));
    }
    let number = tile.y * (last_texel.x / VGEO_TILE_TEXELS + 1u) + tile.x;
    let bits = vgeo_priority_bits(priority, (flags & VGEO_LOOKUP_PROVISIONAL) != 0u);
    return VgeoTaps(number, bits, count, vgeo_snap(first), vgeo_snap(span / max(count - 1.0, 1.0)));
}

// Rounds to the 8 fractional bits that samplers keep, so that their rounding does not depend on where a tile is in the atlas.
fn vgeo_snap(texels: vec2f) -> vec2f {
    return round(texels * 256.0) / 256.0;
}

// One bilinear sample. `position` is in texels from the cell's corner.
fn vgeo_read_cell(cell: u32, position: vec2f, is_srgb: bool) -> vec4f {
    let corner = vec2u(cell % VGEO_ATLAS_COLUMNS, cell / VGEO_ATLAS_COLUMNS % VGEO_ATLAS_COLUMNS) * VGEO_CELL_TEXELS;
    let uv = (vec2f(corner) + position) * vgeo_camera.atlas_texel_size;
    let layer = cell / (VGEO_ATLAS_COLUMNS * VGEO_ATLAS_COLUMNS);
    if is_srgb {
        return textureSampleLevel(vgeo_srgb_atlas, vgeo_atlas_sampler, uv, layer, 0.0);
    }
    return textureSampleLevel(vgeo_atlas, vgeo_atlas_sampler, uv, layer, 0.0);
}

fn vgeo_mean_texel(binding: u32, is_srgb: bool) -> vec4f {
    let mean = unpack4x8unorm(vgeo_table[binding + VGEO_BINDING_MEAN]);
    return select(mean, vec4f(vgeo_linear_from_srgb(mean.rgb), mean.a), is_srgb);
}

struct VgeoStack {
    // The first of its bindings.
    binding: u32,
    // A bit for each slot that it has, and for each of those that is sRGB.
    slots: u32,
    srgb_slots: u32,
}

// A linear value for each slot.
alias VgeoStackTexels = array<vec4f, VGEO_STACK_SLOTS>;

fn vgeo_has_slot(slots: u32, slot: u32) -> bool {
    return (slots & (1u << slot)) != 0u;
}

// Asks for a block in each of `slots`. It is `vgeo_want`, with all the loads first so that they overlap.
fn vgeo_want_stack(blocks: array<u32, VGEO_STACK_SLOTS>, slots: u32, priority: u32) {
    var so_far: array<u32, VGEO_STACK_SLOTS>;
    for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
        so_far[slot] = ~0u;
        if vgeo_has_slot(slots, slot) {
            so_far[slot] = vgeo_priority_so_far(blocks[slot]);
        }
    }
    for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
        if so_far[slot] < priority {
            vgeo_raise_priority(blocks[slot], priority);
        }
    }
}

// Adds a filtered sample to each of a stack's slots in `texels`, and returns the coarsest level that it used. It blends the
// lookup's finer level with the next, which has `coarser_share`, and asks for their tiles. A level whose tile is absent passes
// its share on to the next, and the mip tail passes it to the mean.
//
// The loops over the slots are meant to be unrolled. Each is a step of its own, so that the slots' loads overlap.
fn vgeo_sample_stack(stack: VgeoStack, lookup: VgeoLookup, coarser_share: f32, texels: ptr<function, VgeoStackTexels>) -> u32 {
    let tail_level = vgeo_tail_level(lookup.flags);
    var level = vgeo_finer_level(lookup);
    let last_wanted_level = level + u32(coarser_share > 0.0);
    // The slots that are not finished, and those that have had the finer level's share.
    var pending = stack.slots;
    var started = 0u;
    var passed_on = coarser_share;
    for (; level < vgeo_last_level(lookup.flags); level++) {
        let taps = vgeo_taps(lookup, level);
        var blocks: array<u32, VGEO_STACK_SLOTS>;
        var cells: array<u32, VGEO_STACK_SLOTS>;
        var first_tile_address = stack.binding + VGEO_BINDING_FIRST_TILES + min(level, tail_level);
        var resident = 0u;
        // For a slot that the stack lacks, what is loaded here is not used.
        for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
            blocks[slot] = vgeo_table[first_tile_address] + taps.tile;
            cells[slot] = vgeo_table[vgeo_camera.blocks_start + blocks[slot]];
            resident |= (min(cells[slot], 1u) << slot) & pending;
            first_tile_address += ((stack.slots >> slot) & 1u) * VGEO_BINDING_WORDS;
        }
        vgeo_want_stack(blocks, select(0u, pending, level <= last_wanted_level) & stack.slots, taps.priority);

        // A tap's share, in a slot that has not started and in one that has.
        let shares = vec2f(1.0 - passed_on, coarser_share) / taps.count;
        var position = taps.first;
        for (var tap = 0.0; tap < taps.count; tap += 1.0) {
            var read = VgeoStackTexels();
            for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
                if vgeo_has_slot(resident & stack.slots, slot) {
                    read[slot] = vgeo_read_cell(cells[slot] - 1u, position, vgeo_has_slot(stack.srgb_slots, slot));
                }
            }
            for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
                if vgeo_has_slot(stack.slots, slot) {
                    (*texels)[slot] += read[slot] * select(shares.x, shares.y, vgeo_has_slot(started, slot));
                }
            }
            position += taps.step;
        }
        started |= resident;
        pending &= ~select(0u, resident, passed_on == 0.0);
        passed_on = 0.0;
        if pending == 0u {
            return level;
        }
        if level >= tail_level && resident == 0u {
            break;
        }
    }
    var binding = stack.binding;
    for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
        if vgeo_has_slot(pending & stack.slots, slot) {
            let share = select(1.0, coarser_share, vgeo_has_slot(started, slot));
            (*texels)[slot] += vgeo_mean_texel(binding, vgeo_has_slot(stack.srgb_slots, slot)) * share;
        }
        binding += ((stack.slots >> slot) & 1u) * VGEO_BINDING_WORDS;
    }
    return vgeo_last_level(lookup.flags);
}

struct VgeoSample {
    // Linear.
    value: vec4f,
    // The coarsest level that it came from.
    level: u32,
}

// Samples one binding, as a stack of one.
fn vgeo_sample(binding: u32, lookup: VgeoLookup, coarser_share: f32) -> VgeoSample {
    var texels: VgeoStackTexels;
    let level = vgeo_sample_stack(VgeoStack(binding, 1u, lookup.flags & VGEO_BINDING_SRGB), lookup, coarser_share, &texels);
    return VgeoSample(texels[0], level);
}
