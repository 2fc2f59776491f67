//! The sRGB transfer function, for channels from 0 to 1.

pub(crate) fn encode(linear: f32) -> f32 {
    match linear {
        ..0.003_130_8 => linear * 12.92,
        _ => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    }
}

pub(crate) fn decode(encoded: f32) -> f32 {
    match encoded {
        ..0.040_45 => encoded / 12.92,
        _ => ((encoded + 0.055) / 1.055).powf(2.4),
    }
}
