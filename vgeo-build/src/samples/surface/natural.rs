//! Surfaces that are found: stone, bark and grass.

use glam::{Vec2, Vec3, vec2};

use super::pattern::{Texel, fractal, noise};
use crate::samples::shading::{rgb, smoothstep};

pub(super) fn limestone(uv: Vec2) -> Texel {
    let (beds, grain) = (fractal(uv, [2, 8], 5, 110), fractal(uv, [32, 64], 3, 120));
    let pit = smoothstep(0.6, 0.9, grain + 0.3 * beds);
    Texel {
        color: Vec3::ONE.lerp(rgb(0xc8bca8), 0.25 + 0.3 * beds + 0.6 * pit) * (0.99 + 0.02 * grain),
        height: 0.002 * beds + 0.0003 * grain - 0.001 * pit,
        roughness: 0.55 + 0.15 * beds + 0.35 * pit,
    }
}

pub(super) fn marble(uv: Vec2) -> Texel {
    let warp = vec2(fractal(uv, [4, 4], 5, 130), fractal(uv, [4, 4], 5, 140));
    // Shearing by a whole image keeps the repeat, and makes the veins run aslant.
    let aslant = vec2(uv.x + uv.y, uv.y) + 0.06 * warp;
    let (wide, thin) = (noise(aslant, [4, 2], 150).abs(), noise(aslant, [8, 4], 160).abs());
    let vein =
        0.3 * smoothstep(0.3, 0.0, wide) + 0.45 * smoothstep(0.05, 0.0, wide) + 0.3 * smoothstep(0.05, 0.0, thin);
    let vein = vein * (0.7 + 0.5 * warp.x);
    Texel { color: Vec3::ONE.lerp(rgb(0x8c8c94), vein), height: -0.0002 * vein, roughness: 0.3 + 0.2 * vein }
}

pub(super) fn granite(uv: Vec2) -> Texel {
    let (lumps, crystals) = (fractal(uv, [4, 4], 4, 170), fractal(uv, [64, 64], 2, 180));
    let crack = smoothstep(0.04, 0.0, (noise(uv, [2, 4], 190) + 0.25 * lumps).abs()) * smoothstep(-0.3, 0.3, lumps);
    let lichen = smoothstep(0.42, 0.55, noise(uv, [8, 8], 200) - 0.45 * lumps + 0.25 * crystals);
    let stone = rgb(0xd4d4d8).lerp(rgb(0xf0e4d4), 0.5 + 0.6 * lumps) * (0.97 + 0.13 * crystals - 0.4 * crack);
    Texel {
        color: stone.lerp(rgb(0xe4e4a0), 0.7 * lichen),
        height: 0.014 * lumps + 0.0016 * crystals - 0.003 * crack,
        roughness: 0.8 + 0.2 * lichen,
    }
}

pub(super) fn bark(uv: Vec2) -> Texel {
    let (ridge, flakes) = (smoothstep(0.0, 0.4, fractal(uv, [8, 2], 4, 210).abs()), fractal(uv, [32, 16], 3, 220));
    Texel {
        color: rgb(0x887c70).lerp(Vec3::ONE, ridge) * (0.96 + 0.08 * flakes),
        height: 0.012 * ridge + 0.002 * flakes,
        roughness: 0.95,
    }
}

pub(super) fn turf(uv: Vec2) -> Texel {
    let (clumps, dryness) = (fractal(uv, [16, 16], 2, 230), noise(uv, [4, 4], 240));
    // Short strokes in two directions, bent by the clumps, read as blades.
    let bent = uv + 0.012 * clumps;
    let blades = noise(bent, [256, 64], 250).max(noise(bent, [64, 256], 260));
    let grass = rgb(0xdce8dc).lerp(rgb(0xfcf0dc), 0.5 + 0.5 * dryness + 0.3 * clumps);
    Texel {
        color: grass * (0.95 + 0.06 * clumps + 0.26 * blades),
        height: 0.003 * clumps + 0.0016 * blades,
        roughness: 0.9,
    }
}
