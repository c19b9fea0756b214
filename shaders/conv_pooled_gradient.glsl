// The filter gradient of a convolution whose output is max-pooled, summed over one chunk of the pool's pixels. Of each
// window only the winner has a gradient, so each output channel fetches the input under its own winner. Behind a 2x2
// pool that takes a quarter of the products. Source 0 is the convolution's input, source 1 the gradient of the pool's
// output, and source 2 the pool's winners. The target is as in conv_filter_gradient.glsl, for the form BLOCKS.
//
// The window is the convolution's, but `images` starts with the size of the pool's output.

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/block.glsl"

uniform ivec4 chunking;  // pixels in a chunk, pixels in all, the input's slices
uniform ivec4 pool;      // size, stride

void main() {
#pragma copy_uniforms
    int row, slice;
    find_target(row, slice);
    int chunk = row >> 2;
    int input_slice = split_index(chunk, chunking.z);
    ivec2 tap;
    tap.x = split_index(chunk, window.x);
    tap.y = split_index(chunk, window.y);
    ivec2 offset = tap * spacing.xy - spacing.zw;

    int begin = chunk * chunking.x;
    int end = min(begin + chunking.x, chunking.y);
    int image = begin;
    ivec2 pixel = split_pixel(image);
    float per_pool_row = 1.0 / float(pool.x);

    mat4 sums = mat4(0.0);  // a column for each output channel
    for (int at = begin; at < end; ++at) {
        vec4 gradient = FETCH(1, at, slice);
        vec4 winners = FETCH(2, at, slice);
        ivec4 down = ivec4((winners + 0.5) * per_pool_row);
        ivec2 corner = pixel * pool.zw * window.zw + offset;
        ivec4 x = corner.x + (ivec4(winners) - down * pool.x) * window.z;
        ivec4 y = corner.y + down * window.w;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            ivec2 place = ivec2(x[j], y[j]);
            sums[j] += only_if(is_inside(place), gradient[j] * FETCH(0, pixel_row(image, place), input_slice));
        }
        ++pixel.x;
        pixel.y += int(pixel.x == images.x);
        image += int(pixel.y == images.y);
        pixel *= ivec2(notEqual(pixel, images.xy));
    }
    store_blocks(mat4[1](transpose(sums)), row, slice);
}
