// Reduces an expression over one chunk of the reduced axes; map.glsl combines the chunks.
//
// ALONG_CHANNELS  the reduced axes include the channels: the domain is [outer, count] in texels, the result one channel.
//                 Otherwise it is [outer, count, inner] in rows, and channels stay apart.

#include "include/texels.glsl"
#include "include/expression.glsl"
#include "include/reduction.glsl"

uniform ivec4 sizes;     // outer, count, inner, the domain's channels
uniform ivec4 chunking;  // steps in a chunk

void main() {
#pragma copy_uniforms
    int chunk, slice;
    find_target(chunk, slice);
    int inner = split_index(chunk, sizes.z);
    int outer = split_index(chunk, sizes.x);
    int begin = chunk * chunking.x;
    int steps = min(chunking.x, sizes.y - begin);

    vec4 total = NEUTRAL;
#if ALONG_CHANNELS
    int slices = (sizes.w + 3) >> 2;
    int row = outer * sizes.y + begin;
    int at = split_index(row, slices);
    for (int i = 0; i < steps; ++i) {
        evaluate(row, at, ZERO);
        total = combine(total, choose(lessThan(4 * at + LANE, ivec4(sizes.w)), results[0], NEUTRAL));
        if (++at == slices) {
            at = 0;
            ++row;
        }
    }
    total = combine(total, total.zwxy);
    total = combine(total, total.yxwz);
#else
    int row = (outer * sizes.y + begin) * sizes.z + inner;
    for (int i = 0; i < steps; ++i) {
        evaluate(row + i * sizes.z, slice, ZERO);
        total = combine(total, results[0]);
    }
#endif
    targets[0] = trimmed(total, slice);
}
