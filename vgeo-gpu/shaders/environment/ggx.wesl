// The GGX microfacet distribution, for which `alpha` is the perceptual roughness squared.

const PI = 3.14159265;

fn ggx_distribution(n_dot_h: f32, alpha: f32) -> f32 {
    let denominator = n_dot_h * n_dot_h * (alpha * alpha - 1.0) + 1.0;
    return alpha * alpha / (PI * denominator * denominator);
}

// Smith's height-correlated masking and shadowing, over 4 n·l n·v.
fn ggx_visibility(n_dot_l: f32, n_dot_v: f32, alpha: f32) -> f32 {
    let squares = vec2f(n_dot_l, n_dot_v) * vec2f(n_dot_l, n_dot_v);
    return 0.5 / dot(vec2f(n_dot_v, n_dot_l), sqrt(squares * (1.0 - alpha * alpha) + alpha * alpha));
}
