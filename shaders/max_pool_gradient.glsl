// The gradient of max pooling, as a gather: an input pixel sums the gradients (source 0) of the windows that it won
// (source 1).
//
// OVERLAPS  several windows may reach over one pixel, or dilation may step over it

#include "include/texels.glsl"
#include "include/window.glsl"

void main() {
    int image, slice;
    find_target(image, slice);
    ivec2 pixel = split_pixel(image);
#if OVERLAPS
    ivec4 windows = windows_over(pixel);
    vec4 sum = vec4(0.0);
    for (int y = windows.y; y <= windows.w; ++y) {
        for (int x = windows.x; x <= windows.z; ++x) {
            int row = pixel_row(image, ivec2(x, y));
            bvec4 won = equal(FETCH(1, row, slice), vec4(tap_between(pixel, ivec2(x, y))));
            sum += choose(won, FETCH(0, row, slice), vec4(0.0));
        }
    }
#else
    // The last window that starts at or before the pixel.
    ivec2 at = min(ivec2(uvec2(pixel + spacing.zw) / uvec2(window.zw)), images.zw - 1);
    int row = pixel_row(image, at);
    bool reaches = all(lessThan(pixel + spacing.zw - at * window.zw, window.xy));
    bvec4 won = equal(FETCH(1, row, slice), vec4(reaches ? tap_between(pixel, at) : -1));
    vec4 sum = choose(won, FETCH(0, row, slice), vec4(0.0));
#endif
    targets[0] = trimmed(sum, slice);
}
