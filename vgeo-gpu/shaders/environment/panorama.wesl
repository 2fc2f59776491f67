// Equirectangular panoramas, with +Y at the top and +X in the middle.

import package::environment::ggx::PI;

fn panorama_uv(direction: vec3f) -> vec2f {
    return vec2f(atan2(direction.z, direction.x) / (2.0 * PI) + 0.5, acos(clamp(direction.y, -1.0, 1.0)) / PI);
}
