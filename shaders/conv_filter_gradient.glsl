// The filter gradient, summed over one chunk of the output's pixels; map.glsl adds the chunks up. Source 0 is the
// convolution's input, and source 1 the gradient of its output.
//
// FORM  BLOCKS: a fragment sums the 4x4 outer products of four inputs and four outputs at one tap
//       SLIDING: the same for four neighbouring taps of a single input channel, which slide through one register
//       DEPTHWISE, SCATTERED: a fragment sums one texel, as in conv_products.glsl

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/conv_forms.glsl"

uniform ivec4 chunking;  // pixels in a chunk, pixels in all
uniform ivec4 grouping;  // a group's inputs, then its outputs: in slices for BLOCKS, or else in channels

#if FORM == BLOCKS || FORM == SLIDING
#include "include/block.glsl"
#endif

void main() {
    int row, slice;
    find_target(row, slice);

    ivec2 tap;
#if FORM == SLIDING
    int chunk = row >> 2;
    tap.x = 4 * peel(chunk, (window.x + 3) >> 2);
#else
    int chunk = FORM == BLOCKS ? row >> 2 : row;
    int within = peel(chunk, grouping.x);
    tap.x = peel(chunk, window.x);
    int input_slice = FORM == BLOCKS ? slice / grouping.y * grouping.x + within : slice;
    ivec4 input_channel = (4 * slice + LANE) / grouping.y * grouping.x + within;
#endif
    tap.y = peel(chunk, window.y);
    ivec2 offset = tap * spacing.xy - spacing.zw;

    // The outputs of a line at which this tap is inside the image.
    int first_x = FORM == SLIDING ? 0 : (max(-offset.x, 0) + window.z - 1) / window.z;
    int end_x = FORM == SLIDING ? images.x : min((max(images.z - offset.x, 0) + window.z - 1) / window.z, images.x);

    int begin = chunk * chunking.x;
    int end = min(begin + chunking.x, chunking.y);
    int image = begin;
    ivec2 pixel = peel_pixel(image);
    int y = pixel.y;

    ivec2 input_step = ROW_START(0, window.z);
    ivec2 gradient_step = ROW_START(1, 1);
    mat4 sums = mat4(0.0);
    for (int line = begin - pixel.x; line < end; line += images.x) {
        int x = max(first_x, begin - line);
        ivec2 at = ivec2(x, y) * window.zw + offset;
        int stop = uint(at.y) < uint(images.w) ? min(end_x, end - line) : 0;
        ivec2 input_start = ROW_START(0, pixel_row(image, at));
        ivec2 gradient_start = ROW_START(1, line + x);
#if FORM == SLIDING
        vec4 inputs = vec4(0.0);
#pragma unroll
        for (int j = 0; j < 3; ++j) {
            inputs[j + 1] = only_if(uint(at.x++) < uint(images.z), FETCH_FROM(0, input_start, 0)).x;
            input_start = ADVANCE(0, input_start, input_step);
        }
#endif
        for (; x < stop; ++x) {
            vec4 gradient = FETCH_FROM(1, gradient_start, slice);
#if FORM == BLOCKS
            sums += outerProduct(gradient, FETCH_FROM(0, input_start, input_slice));
#elif FORM == SLIDING
            inputs = vec4(inputs.yzw, only_if(uint(at.x++) < uint(images.z), FETCH_FROM(0, input_start, 0)).x);
            sums += outerProduct(gradient, inputs);
#elif FORM == DEPTHWISE
            sums[0] += gradient * FETCH_FROM(0, input_start, input_slice);
#else
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                sums[0][j] += gradient[j] * lane_of(FETCH_FROM(0, input_start, input_channel[j] >> 2), input_channel[j]);
            }
#endif
            input_start = ADVANCE(0, input_start, input_step);
            gradient_start = ADVANCE(1, gradient_start, gradient_step);
        }
        if (++y == images.y) {
            y = 0;
            ++image;
        }
    }

#if FORM == BLOCKS || FORM == SLIDING
    store_block(sums, row, slice);
#else
    targets[0] = trimmed(sums[0], slice);
#endif
}
