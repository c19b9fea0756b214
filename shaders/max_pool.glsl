// Max pooling.
//
// VALUES, WINNERS  which outputs to write, in this order: both, unless the device has a single target

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/scalars.glsl"

void main() {
    int image, slice;
    find_target(image, slice);
    ivec2 corner = peel_pixel(image) * window.zw - spacing.zw;

    vec4 best = -INFINITY;
    vec4 winners = ZERO;
    ivec2 tap = ivec2(0);
    for (int number = 0; number < window.x * window.y; ++number) {
        ivec2 at = corner + tap * spacing.xy;
        vec4 value = mix(-INFINITY, FETCH(0, max(pixel_row(image, at), 0), slice), bvec4(is_inside(at)));
        bvec4 wins = bvec4(uvec4(greaterThan(value, best)) | uvec4(is_nan(value)));
        best = mix(best, value, wins);
        winners = mix(winners, vec4(number), wins);
        if (++tap.x == window.x) tap = ivec2(0, tap.y + 1);
    }
#if VALUES
    targets[0] = trimmed(best, slice);
#endif
#if WINNERS
    targets[VALUES] = trimmed(winners, slice);
#endif
}
