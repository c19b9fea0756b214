// The gradient of max pooling, as a gather: an input pixel sums the gradients (source 0) of the windows that it won
// (source 1).

#include "include/texels.glsl"
#include "include/window.glsl"

void main() {
    int image, slice;
    find_target(image, slice);
    ivec2 pixel = peel_pixel(image);
    ivec4 windows = windows_over(pixel);

    vec4 sum = vec4(0.0);
    for (int y = windows.y; y <= windows.w; ++y) {
        for (int x = windows.x; x <= windows.z; ++x) {
            int row = pixel_row(image, ivec2(x, y));
            bvec4 won = equal(FETCH(1, row, slice), vec4(tap_between(pixel, ivec2(x, y))));
            sum += mix(vec4(0.0), FETCH(0, row, slice), won);
        }
    }
    targets[0] = trimmed(sum, slice);
}
