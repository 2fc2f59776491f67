// The shape of the depth pyramid. A texel of level k holds the farthest depth of 4 << k pixels on a side.
//
// After the levels comes each pixel's own depth, truncated to its top 16 bits, in squares of 4 x 4. That can cull
// instances of a few pixels along a horizon, where every coarser texel holds some sky.

const PYRAMID_LEVELS = 12u;
const PYRAMID_BASE_SHIFT = 2u;

// For each level: its first texel's index, its width, its height, and the index at which the pixels start.
alias PyramidLevels = array<vec4u, PYRAMID_LEVELS>;
