// Copies elements in order into rows of another length.
//
// WHOLE_TEXELS  each texel of the target is one texel of the source

#include "include/texels.glsl"

uniform ivec4 sizes;  // the source's channels

void main() {
    int row, slice;
    find_target(row, slice);
    int source_row = row * target.w + 4 * slice;
    int channel = split_index(source_row, sizes.x);
    vec4 texel;
#if WHOLE_TEXELS
    texel = FETCH(0, source_row, channel >> 2);
#else
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        texel[j] = FETCH_ELEMENT(0, source_row, channel);
        if (++channel == sizes.x) {
            channel = 0;
            ++source_row;
        }
    }
#endif
    targets[0] = trimmed(texel, slice);
}
