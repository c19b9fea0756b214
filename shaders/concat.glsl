// Joins the sources along one axis.
//
// ALONG_CHANNELS  the axis is the channels
// WHOLE_TEXELS    each texel of the target is one texel of a source

#include "include/texels.glsl"

uniform ivec4 sizes;           // the target's rows from the axis inwards
uniform ivec4 parts[SOURCES];  // where each source starts, and its length: in channels if ALONG_CHANNELS, or else in those rows

void main() {
    int row, slice;
    find_target(row, slice);
    int index = ALONG_CHANNELS == 1 ? 4 * slice : split_index(row, sizes.x);
    vec4 texel = vec4(0.0);
#pragma unroll
    for (int i = 0; i < SOURCES; ++i) {
        int at = index - parts[i].x;
#if !ALONG_CHANNELS
        if (uint(at) < uint(parts[i].y)) texel = FETCH(i, row * parts[i].y + at, slice);
#elif WHOLE_TEXELS
        if (uint(at) < uint(parts[i].y)) texel = FETCH(i, row, at >> 2);
#else
        if (at > -4 && at < parts[i].y) {
            // The four channels from `at` lie in two neighbouring texels.
            vec4 low = FETCH(i, row, max(at, 0) >> 2);
            vec4 high = FETCH(i, row, (at + 3) >> 2);
            vec4 both = choose(greaterThanEqual(LANE, ivec4(at & 3)), low, high);
            vec4 turned = vec4(lane_of(both, at), lane_of(both, at + 1), lane_of(both, at + 2), lane_of(both, at + 3));
            texel = choose(lessThan(uvec4(at + LANE), uvec4(parts[i].y)), turned, texel);
        }
#endif
    }
    targets[0] = trimmed(texel, slice);
}
