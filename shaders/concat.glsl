// Joins the sources along one axis.
//
// ACROSS  the axis is the channels
// WHOLE   each texel of the target is one texel of a source

#include "include/texels.glsl"

uniform ivec4 sizes;           // the target's rows from the axis inwards
uniform ivec4 parts[SOURCES];  // where each source starts, and its length: in channels if ACROSS, or else in those rows

void main() {
    int row, slice;
    find_target(row, slice);
    int index = ACROSS == 1 ? 4 * slice : peel(row, sizes.x);
    vec4 texel = vec4(0.0);
#pragma unroll
    for (int i = 0; i < SOURCES; ++i) {
        int at = index - parts[i].x;
#if !ACROSS
        if (uint(at) < uint(parts[i].y)) texel = FETCH(i, row * parts[i].y + at, slice);
#elif WHOLE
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
