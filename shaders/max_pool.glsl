// Max pooling.
//
// VALUES, WINNERS  which outputs to write, in this order: both, unless the device has a single target
// TAPS             taps that are handled together: a whole row of the window, or 1
// PADDED           some window reaches outside the image

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/scalars.glsl"

void main() {
#pragma copy_uniforms
    int image, slice;
    find_target(image, slice);
    ivec2 corner = split_pixel(image) * window.zw - spacing.zw;

    vec4 best = -INFINITY;
    vec4 winners = ZERO;
    ivec2 next_tap = ROW_START(0, spacing.x);
    ivec2 tap = ivec2(0);
    for (int number = 0; number < window.x * window.y; number += TAPS) {
        ivec2 at = corner + tap * spacing.xy;
        ivec2 start = ROW_START(0, pixel_row(image, at));
#pragma unroll
        for (int i = 0; i < TAPS; ++i) {
            vec4 value = FETCH_FROM(0, start, slice);
#if PADDED
            value = is_inside(at + ivec2(i * spacing.x, 0)) ? value : -INFINITY;
#endif
            bvec4 wins = bvec4(uvec4(greaterThan(value, best)) | uvec4(is_nan(value)));
            best = choose(wins, value, best);
            winners = choose(wins, vec4(number + i), winners);
            start = ADVANCE(0, start, next_tap);
        }
        tap.x += TAPS;
        if (tap.x == window.x) tap = ivec2(0, tap.y + 1);
    }
#if VALUES
    targets[0] = trimmed(best, slice);
#endif
#if WINNERS
    targets[VALUES] = trimmed(winners, slice);
#endif
}
