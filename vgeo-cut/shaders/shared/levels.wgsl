// The shape of the depth pyramid. A texel of level k holds the farthest depth of 4 << k pixels on a side.

const PYRAMID_LEVELS = 12u;
const PYRAMID_BASE_SHIFT = 2u;

// For each level: its first texel's index, its width and its height.
alias PyramidLevels = array<vec4u, PYRAMID_LEVELS>;
