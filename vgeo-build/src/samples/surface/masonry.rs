//! Surfaces that are built: plaster, bricks and tiles.

use glam::{Vec2, Vec3, vec2};

use super::pattern::{Block, Texel, fractal, noise};
use crate::samples::shading::{rgb, smoothstep};

pub(super) fn plaster(uv: Vec2) -> Texel {
    let (blotches, sand) = (fractal(uv, [4, 4], 5, 10), fractal(uv, [64, 64], 3, 20));
    let streaks = smoothstep(0.0, 1.0, fractal(uv, [32, 2], 3, 30) + 0.4 * blotches);
    let crack = smoothstep(0.014, 0.0, fractal(uv, [2, 2], 6, 40).abs()) * smoothstep(0.0, 0.4, noise(uv, [4, 4], 50));
    let tone = 0.96 + 0.04 * blotches + 0.025 * sand - 0.25 * crack;
    Texel {
        color: Vec3::ONE.lerp(rgb(0xb4aa9c), 0.35 * streaks) * tone,
        height: 0.0012 * blotches + 0.0004 * sand - 0.0005 * crack,
        roughness: 0.85 + 0.1 * sand,
    }
}

pub(super) fn old_plaster(uv: Vec2) -> Texel {
    let wear = fractal(uv, [2, 2], 7, 60);
    let mut plaster = plaster(uv);
    plaster.color *= 1.0 - 0.1 * smoothstep(0.2, 0.6, wear);
    plaster.height += 0.003;
    plaster.lerp(brick(uv), smoothstep(0.6, 0.62, wear))
}

pub(super) fn brick(uv: Vec2) -> Texel {
    let (block, grain) = (Block::at(uv, [16, 48], 0.5), fractal(uv, [64, 64], 3, 70));
    let clay = rgb(0xb87a5c).lerp(rgb(0xe8b48c), block.random.x) * (0.92 + 0.12 * block.random.y + 0.06 * grain);
    let brick = Texel { color: clay, height: 0.001 + 0.0006 * block.random.z + 0.0003 * grain, roughness: 0.8 };
    let mortar = Texel { color: rgb(0xe0d8c8) * (1.0 + 0.06 * grain), height: 0.0, roughness: 1.0 };
    mortar.lerp(brick, smoothstep(0.0008, 0.0024, block.from_edge + 0.0006 * grain))
}

pub(super) fn roof_tiles(uv: Vec2) -> Texel {
    let (tile, grain) = (Block::at(uv, [16, 16], 0.0), fractal(uv, [64, 64], 3, 80));
    let roll = 4.0 * tile.within.x * (1.0 - tile.within.x);
    // Each tile lies under the lower edge of the one above, which shades it.
    let shade = (0.6 + 0.4 * smoothstep(0.0, 0.7, roll)) * (0.62 + 0.38 * smoothstep(0.0, 0.2, tile.within.y));
    let clay = rgb(0xb85c38).lerp(rgb(0xe09a62), tile.random.x) * (0.9 + 0.14 * tile.random.y + 0.05 * grain);
    let lichen = smoothstep(0.3, 0.9, fractal(uv, [8, 8], 4, 90) + 0.4 * grain);
    Texel {
        color: clay.lerp(rgb(0x948a68), 0.6 * lichen) * shade,
        height: 0.003 * roll + 0.001 * tile.within.y + 0.0003 * grain,
        roughness: 0.65 + 0.3 * lichen,
    }
}

pub(super) fn mosaic(uv: Vec2) -> Texel {
    let (tile, ripple) = (Block::at(uv, [12, 12], 0.0), noise(uv, [32, 32], 100));
    // Diamonds, by each tile's distance from the image's middle.
    let glazes = match (tile.index - 6).abs().element_sum() {
        0 | 12 => [0xe8b840, 0xf4d068],
        1 | 2 | 10 | 11 => [0x1c6878, 0x3898a0],
        3 | 9 => [0xe8dcc0, 0xf8f0e0],
        _ => [0xd8702c, 0xf09c48],
    };
    let tilt = (tile.within - 0.5).dot(vec2(tile.random.z, tile.random.w) - 0.5);
    let glaze = Texel {
        color: rgb(glazes[0]).lerp(rgb(glazes[1]), tile.random.x + 0.25 * ripple),
        height: 0.004 * smoothstep(0.0, 0.012, tile.from_edge) + 0.006 * tilt + 0.0005 * ripple,
        roughness: 0.14 + 0.12 * tile.random.y,
    };
    let grout = Texel { color: rgb(0x8c8070), height: 0.0, roughness: 0.95 };
    grout.lerp(glaze, smoothstep(0.002, 0.005, tile.from_edge + 0.001 * ripple))
}
