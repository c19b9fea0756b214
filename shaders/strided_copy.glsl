// Transposes and slices: a step along any axis of the target is a fixed step in the source's rows and channels.
//
// AXES          the target's axes, apart from its channels
// WHOLE_TEXELS  each texel of the target is one texel of the source

#include "include/texels.glsl"

uniform ivec4 origin;  // (row, channel) of the first element; (rows, channels) for a step along the target's channels
#if AXES > 0
uniform ivec4 axes[AXES];  // innermost first: size, then (rows, channels) for a step
#endif

void main() {
    int row, slice;
    find_target(row, slice);
    ivec2 from = origin.xy + 4 * slice * origin.zw;
#pragma unroll
    for (int axis = 0; axis < AXES; ++axis) {
        from += (axis == AXES - 1 ? row : split_index(row, axes[axis].x)) * axes[axis].yz;
    }
    vec4 texel;
#if WHOLE_TEXELS
    texel = FETCH(0, from.x, from.y >> 2);
#else
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        texel[j] = FETCH_ELEMENT(0, from.x, from.y);
        from += origin.zw;
    }
#endif
    targets[0] = trimmed(texel, slice);
}
