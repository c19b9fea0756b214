// Multiplies one axis of source 0 by a sparse matrix. Source 1 lists it: a texel for each output with (first entry,
// entries), then a texel for each entry with (source position, weight). Positions take two floats, as 16-bit halves.
//
// ALONG_CHANNELS  the axis is the channels, so that each lane has taps of its own

#include "include/texels.glsl"

uniform ivec4 sizes;  // the axis in the target, the axis in the source, rows inside it

int position_in(vec4 texel) { return int(texel.x) * 65536 + int(texel.y); }

void main() {
    int row, slice;
    find_target(row, slice);
    vec4 sum = vec4(0.0);
#if ALONG_CHANNELS
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        vec4 list = FETCH_FLAT(1, min(4 * slice + j, sizes.x - 1));
        for (int k = 0; k < int(list.z); ++k) {
            vec4 entry = FETCH_FLAT(1, position_in(list) + k);
            sum[j] += entry.z * FETCH_ELEMENT(0, row, position_in(entry));
        }
    }
#else
    int inner = split_index(row, sizes.z);
    int index = split_index(row, sizes.x);
    vec4 list = FETCH_FLAT(1, index);
    for (int k = 0; k < int(list.z); ++k) {
        vec4 entry = FETCH_FLAT(1, position_in(list) + k);
        sum += entry.z * FETCH(0, (row * sizes.y + position_in(entry)) * sizes.z + inner, slice);
    }
#endif
    targets[0] = trimmed(sum, slice);
}
