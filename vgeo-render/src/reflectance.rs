//! The table of how much even light GGX reflects, for the split-sum approximation of image-based light (Karis).

use glam::{UVec2, Vec2, Vec3};
use half::f16;
use vgeo_gpu::Gpu;

const SIDE: u32 = 32;
const SAMPLES: u32 = 96;
/// The fractional part of the golden ratio, whose multiples spread evenly.
const GOLDEN: f32 = 0.618_034;

/// The shares of even light that are reflected toward an eye at `n_dot_v`, for each unit of f0 and of f90.
///
/// It samples the normals that the eye can see (Dupuy and Benyoub), which converges with few samples even at grazing angles.
fn reflectance_terms(n_dot_v: f32, roughness: f32, around: &[Vec2]) -> Vec2 {
    let alpha = roughness * roughness;
    let eye = Vec3::new((1.0 - n_dot_v * n_dot_v).sqrt(), 0.0, n_dot_v);
    let stretch = Vec3::new(alpha, alpha, 1.0);
    let stretched_eye = (eye * stretch).normalize();
    let smith_lambda = |cosine: f32| 0.5 * ((1.0 + alpha * alpha * (1.0 / (cosine * cosine) - 1.0)).sqrt() - 1.0);
    let eye_lambda = smith_lambda(n_dot_v);
    let mut sum = Vec2::ZERO;
    for (index, around) in around.iter().enumerate() {
        let z = 1.0 - (index as f32 + 0.5) / SAMPLES as f32 * (1.0 + stretched_eye.z);
        let on_cap = (*around * (1.0 - z * z).max(0.0).sqrt()).extend(z);
        let half_vector = ((on_cap + stretched_eye) * stretch).normalize();
        let cosine = eye.dot(half_vector);
        let n_dot_l = 2.0 * cosine * half_vector.z - n_dot_v;
        if n_dot_l > 0.0 {
            let unshadowed = (1.0 + eye_lambda) / (1.0 + eye_lambda + smith_lambda(n_dot_l));
            let grazing = (1.0 - cosine).powi(5);
            sum += unshadowed * Vec2::new(1.0 - grazing, grazing);
        }
    }
    sum / SAMPLES as f32
}

/// The square root of n·v runs from 0 to 1 along a row, and the roughness down a column.
pub(crate) fn reflectance_table(gpu: &Gpu) -> wgpu::TextureView {
    let around: Vec<_> = (0..SAMPLES).map(|index| Vec2::from_angle(std::f32::consts::TAU * GOLDEN * index as f32)).collect();
    let texel = |index: u32| {
        let at = UVec2::new(index % SIDE, index / SIDE).as_vec2() / (SIDE - 1) as f32;
        reflectance_terms((at.x * at.x).max(1e-3), at.y, &around).to_array().map(f16::from_f32)
    };
    let texels: Vec<_> = (0..SIDE * SIDE).map(texel).collect();
    gpu.texture_with("vgeo reflectance", UVec2::splat(SIDE), wgpu::TextureFormat::Rg16Float, &texels)
}
