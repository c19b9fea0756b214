// Uniform random numbers, bit for bit those of graph/random.h. Source 0 is the key's high and low 16 bits.

#include "include/texels.glsl"

uniform ivec4 stream;

uvec4 scramble(uvec4 x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

void main() {
    int row, slice;
    find_target(row, slice);
    uvec2 halves = uvec2(FETCH(0, 0, 0).xy);
    uvec4 key = scramble(scramble(uvec4(halves.x << 16 | halves.y) + 0x9e3779b9u) + uint(stream.x));
    uvec4 bits = scramble(scramble(uvec4(row * target.w + 4 * slice + LANE)) ^ key);
    targets[0] = trimmed(vec4(bits >> 8) / 16777216.0, slice);
}
