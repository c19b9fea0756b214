// The filter gradient, summed over one chunk of the output's pixels; map.glsl adds the chunks up. Source 0 is the
// convolution's input, and source 1 the gradient of its output.
//
// FORM   BLOCKS: a fragment sums the 4x4 outer products of four inputs and four outputs at one tap
//        SLIDING: the same for four neighbouring taps of a single input channel, which slide through a register
//        DEPTHWISE, SCATTERED: a fragment sums one texel, as in conv_products.glsl
// DEPTH  blocks that a fragment sums: 2 with eight targets, so that they share each fetch of the gradient
// LANES  rows of a block: fewer than 4 where the filter has fewer inputs or, if SLIDING, taps

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/conv_forms.glsl"
#include "include/block.glsl"

#define IN_BLOCKS (FORM == BLOCKS || FORM == SLIDING)

uniform ivec4 chunking;  // pixels in a chunk, pixels in all
uniform ivec4 grouping;  // a group's inputs, then its outputs: in slices for BLOCKS, or else in channels

mat4 sums[DEPTH];

#if FORM == SLIDING
vec4 inputs[DEPTH];
int taps;  // how many taps this fragment sums

// Moves the inputs one tap to the left, and puts pixel x under the last tap.
void slide(int x, ivec2 start) {
    vec4 entering = only_if(uint(x) < uint(images.z), FETCH_FROM(0, start, 0)).xxxx;
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) {
        vec4 moved = vec4(inputs[i].yzw, inputs[DEPTH - 1].x);
        inputs[i] = choose(equal(4 * i + LANE, ivec4(taps - 1)), entering, moved);
    }
}
#else
int input_slice;
ivec4 input_channel;  // of each lane, if SCATTERED

vec4 load_input(ivec2 start, int block) {
#if FORM == SCATTERED
    vec4 texel;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        texel[j] = lane_of(FETCH_FROM(0, start, input_channel[j] >> 2), input_channel[j]);
    }
    return texel;
#else
    return FETCH_FROM(0, start, input_slice + block);
#endif
}
#endif

ivec2 input_start, input_step;
ivec2 gradient_start, gradient_step;

// Adds the products of one output pixel, and moves on to the next. The tap's input pixel is at `input_x` in its line.
void add_pixel(int input_x, int slice) {
    vec4 gradient = FETCH_FROM(1, gradient_start, slice);
#if FORM == SLIDING
    slide(input_x, input_start);
#endif
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) {
#if FORM == SLIDING
        vec4 texel = inputs[i];
#else
        vec4 texel = load_input(input_start, i);
#endif
#if IN_BLOCKS
#pragma unroll
        for (int j = 0; j < LANES; ++j) {
            sums[i][j] += gradient * texel[j];
        }
#else
        sums[i][0] += gradient * texel;
#endif
    }
    input_start = ADVANCE(0, input_start, input_step);
    gradient_start = ADVANCE(1, gradient_start, gradient_step);
}

void main() {
#pragma copy_uniforms
    int row, slice;
    find_target(row, slice);

    int chunk = IN_BLOCKS ? row / (4 * DEPTH) * DEPTH : row;
    ivec2 tap;
#if FORM == SLIDING
    tap.x = 4 * split_index(chunk, (window.x + 3) >> 2);
    taps = min(window.x - tap.x, 4 * DEPTH);
#else
    int within = split_index(chunk, grouping.x);
    tap.x = split_index(chunk, window.x);
    input_slice = FORM == BLOCKS ? slice / grouping.y * grouping.x + within : slice;
    input_channel = (4 * slice + LANE) / grouping.y * grouping.x + within;
#endif
    tap.y = split_index(chunk, window.y);
    ivec2 offset = tap * spacing.xy - spacing.zw;

    // The outputs of a line at which this tap is inside the image.
    int first_x = FORM == SLIDING ? 0 : (max(-offset.x, 0) + window.z - 1) / window.z;
    int end_x = FORM == SLIDING ? images.x : min((max(images.z - offset.x, 0) + window.z - 1) / window.z, images.x);

    int begin = chunk * chunking.x;
    int end = min(begin + chunking.x, chunking.y);
    int image = begin;
    ivec2 pixel = split_pixel(image);
    input_step = ROW_START(0, window.z);
    gradient_step = ROW_START(1, 1);
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) {
        sums[i] = mat4(0.0);
    }

    for (int line = begin - pixel.x; line < end; line += images.x) {
        int x = max(first_x, begin - line);
        ivec2 at = ivec2(x, pixel.y) * window.zw + offset;
        int stop = uint(at.y) < uint(images.w) ? min(end_x, end - line) : 0;
        input_start = ROW_START(0, pixel_row(image, at));
        gradient_start = ROW_START(1, line + x);
#if FORM == SLIDING
        for (int j = 1; j < taps; ++j) {
            slide(at.x++, input_start);
            input_start = ADVANCE(0, input_start, input_step);
        }
#endif
        // Several pixels in each iteration keep more fetches in flight.
        for (; x + 4 <= stop; x += 4) {
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                add_pixel(at.x++, slice);
            }
        }
        for (; x < stop; ++x) add_pixel(at.x++, slice);
        if (++pixel.y == images.y) {
            pixel.y = 0;
            ++image;
        }
    }

#if IN_BLOCKS
    store_blocks(sums, row, slice);
#else
    targets[0] = trimmed(sums[0][0], slice);
#endif
}
