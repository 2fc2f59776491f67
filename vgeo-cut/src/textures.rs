//! The scene's textures, and the records by which materials sample them.

use bytemuck::{Pod, Zeroable};
use vgeo_format::{
    Filter, Sampling, Texture, TextureRole,
    texture::{MAX_TEXTURE_SIDE, TAIL_TEXELS, TextureKind, TileGrid},
};

/// How many levels of the largest texture have tiles of their own, and one for its mip tail.
const TILED_LEVELS: usize = (MAX_TEXTURE_SIDE / TAIL_TEXELS).ilog2() as usize + 1;

// The bits of `GpuTextureBinding::flags`, as in `scene/texture.wesl`.
pub(crate) const SRGB: u32 = 1;
pub(crate) const NEAREST: u32 = 2;
pub(crate) const SECOND_UV: u32 = 4;
pub(crate) const TRANSFORMED: u32 = 8;
pub(crate) const COVERAGE_MIPS: u32 = 1 << 16;
pub(crate) const WRAP_SHIFT: u32 = 4;
pub(crate) const TAIL_LEVEL_SHIFT: u32 = 8;
pub(crate) const LAST_LEVEL_SHIFT: u32 = 12;
pub(crate) const STACK_SHIFT: u32 = 17;
pub(crate) const SRGB_STACK_SHIFT: u32 = 22;

/// How many roles can stack: those of glTF's core material, which come first.
pub(crate) const STACK_SLOTS: u32 = TextureRole::Emissive as u32 + 1;

pub(crate) fn flag(is_set: bool, bit: u32) -> u32 {
    if is_set { bit } else { 0 }
}

/// All that a shader needs to sample one texture of one material, so that it follows no further address.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuTextureBinding {
    /// The width and the height, each less one.
    pub size: [u16; 2],
    pub mean: [u8; 4],
    pub flags: u32,
    pub transform: [f32; 6],
    /// The block id of each level's first tile.
    pub first_tiles: [u32; TILED_LEVELS],
}

/// Marks the *stacks* among a material's bindings, which are in the order of their roles: the runs that have one size and
/// one sampling. Shaders sample a stack's textures together.
pub(crate) fn mark_stacks(bindings: &mut [(TextureRole, GpuTextureBinding)]) {
    let layout =
        |binding: &GpuTextureBinding| (binding.size, binding.flags & !(SRGB | COVERAGE_MIPS), binding.transform);
    let stackable = bindings.partition_point(|&(role, _)| (role as u32) < STACK_SLOTS);
    for stack in bindings[..stackable].chunk_by_mut(|(_, a), (_, b)| layout(a) == layout(b)) {
        let bits = |&(role, binding): &(TextureRole, GpuTextureBinding)| {
            (1 << STACK_SHIFT | flag(binding.flags & SRGB != 0, 1 << SRGB_STACK_SHIFT)) << role as u32
        };
        stack[0].1.flags |= stack.iter().map(bits).sum::<u32>();
    }
}

pub(crate) struct SceneTexture {
    /// A binding of it with no sampling set.
    binding: GpuTextureBinding,
    /// How many materials' bindings have it.
    pub users: u32,
}

impl SceneTexture {
    pub fn new(entry: &Texture, grid: TileGrid, first_tile: u32) -> Self {
        let levels = grid.tail_level() << TAIL_LEVEL_SHIFT | grid.last_level() << LAST_LEVEL_SHIFT;
        let binding = GpuTextureBinding {
            size: entry.size.map(|side| (side - 1) as u16),
            mean: entry.mean,
            flags: levels | flag(entry.kind == TextureKind::Color, SRGB) | flag(entry.coverage_mips, COVERAGE_MIPS),
            transform: [0.0; 6],
            first_tiles: std::array::from_fn(|level| first_tile + grid.first_tile(level as u32)),
        };
        Self { binding, users: 0 }
    }

    pub fn binding(&self, sampling: &Sampling) -> GpuTextureBinding {
        let [wrap_u, wrap_v] = sampling.wrap.map(|wrap| wrap as u32);
        let flags = self.binding.flags
            | flag(sampling.mag_filter == Filter::Nearest, NEAREST)
            | flag(sampling.uv_set != 0, SECOND_UV)
            | flag(sampling.transform != Sampling::default().transform, TRANSFORMED)
            | (wrap_u | wrap_v << 2) << WRAP_SHIFT;
        GpuTextureBinding { flags, transform: sampling.transform, ..self.binding }
    }
}
