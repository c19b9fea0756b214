// Uniform random numbers, bit for bit those of graph/random.h. Source 0 holds the key's four bytes, lowest first.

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
    uvec4 bytes = uvec4(FETCH(0, 0, 0) * 255.0 + 0.5);
    uvec4 key = scramble(scramble(uvec4(bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24) + 0x9e3779b9u) + uint(stream.x));
    uvec4 bits = scramble(scramble(uvec4(row * target.w + 4 * slice + LANE)) ^ key);
    targets[0] = trimmed(vec4(bits >> 8) / 16777216.0, slice);
}
