// The input gradient of a strided convolution. Neighbouring pixels meet different taps and could share no weights, so a
// fragment computes one texel, and visits only the windows that reach it.

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/conv_products.glsl"
#include "include/expression.glsl"

void main() {
#pragma copy_uniforms
    int row, slice;
    find_target(row, slice);
    find_group(slice);
    int image = row;
    ivec2 pixel = split_pixel(image);
    ivec4 windows = windows_over(pixel);

    vec4 sum = ZERO;
    for (int y = windows.y; y <= windows.w; ++y) {
        for (int x = windows.x; x <= windows.z; ++x) {
            int tap = tap_between(pixel, ivec2(x, y));
            ivec2 start = ROW_START(0, pixel_row(image, ivec2(x, y)));
            for (int k = tap < 0 ? grouping.x : 0; k < grouping.x; ++k) {
                load_weights(tap, k);
                accumulate(sum, load_image(start, k));
            }
        }
    }
    evaluate(row, slice, sum);
    targets[0] = trimmed(results[0], slice);
}
