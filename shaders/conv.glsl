// Convolution, and its input gradient at stride 1, which is a convolution with the filter flipped and transposed.
// A fragment computes one slice of TARGETS consecutive pixels, so that each fetch of a weight serves them all. Where
// those pixels are known to lie side by side, they also share their fetches from the image.
//
// RUN    pixels that lie side by side, in one line unless it WRAPS; it divides TARGETS
// WRAPS  a run may go on into the next line. The image then has the target's size, so the pixels under the run still
//        follow one another, but whether one counts depends on which of the run's pixels looks at it
// PADDED some window reaches outside the image
// TAPS   taps of a filter row that are handled together: the whole row if RUN > 1, or else 1
// SPAN   image pixels under a run and those taps
// RUNS   TARGETS / RUN

#include "include/texels.glsl"
#include "include/window.glsl"
#include "include/conv_products.glsl"
#include "include/expression.glsl"

void main() {
#pragma copy_uniforms
    int row, slice;
    find_target(row, slice);
    find_group(slice);

    int image[RUNS];
    ivec2 corner[RUNS];
#pragma unroll
    for (int run = 0; run < RUNS; ++run) {
        image[run] = row + run * RUN;
        corner[run] = split_pixel(image[run]) * window.zw - spacing.zw;
    }
#if WRAPS
    ivec2 corners[TARGETS];
    ivec2 pixel = corner[0] + spacing.zw;
#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        corners[i] = pixel - spacing.zw;
        ++pixel.x;
        pixel.y += int(pixel.x == images.x);
        pixel *= ivec2(notEqual(pixel, images.xy));
    }
#endif
    vec4 sums[TARGETS];
#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        sums[i] = ZERO;
    }

    ivec2 next_pixel = ROW_START(0, 1);
    int taps = window.x * window.y;
    ivec2 offset = ivec2(0);
    for (int tap = 0; tap < taps; tap += TAPS) {
        bool inside[RUNS * SPAN];
        ivec2 starts[RUNS * SPAN];
#pragma unroll
        for (int run = 0; run < RUNS; ++run) {
            ivec2 at = corner[run] + offset;
            ivec2 start = ROW_START(0, pixel_row(image[run], at));
#pragma unroll
            for (int i = 0; i < SPAN; ++i) {
                inside[run * SPAN + i] = is_inside(at + ivec2(i, 0));
                starts[run * SPAN + i] = start;
                start = ADVANCE(0, start, next_pixel);
            }
        }
#if WRAPS
        bool counts[TARGETS * TAPS];
#pragma unroll
        for (int i = 0; i < TARGETS; ++i) {
#pragma unroll
            for (int t = 0; t < TAPS; ++t) {
                counts[i * TAPS + t] = is_inside(corners[i] + offset + ivec2(t, 0));
            }
        }
#endif
        for (int k = 0; k < grouping.x; ++k) {
            vec4 texels[RUNS * SPAN];
#pragma unroll
            for (int run = 0; run < RUNS; ++run) {
#pragma unroll
                for (int i = 0; i < SPAN; ++i) {
                    vec4 texel = load_image(starts[run * SPAN + i], k);
                    texels[run * SPAN + i] = WRAPS == 1 || PADDED == 0 ? texel : only_if(inside[run * SPAN + i], texel);
                }
            }
#pragma unroll
            for (int t = 0; t < TAPS; ++t) {
                load_weights(TRANSPOSED == 1 ? taps - 1 - tap - t : tap + t, k);
#pragma unroll
                for (int i = 0; i < TARGETS; ++i) {
#if WRAPS
                    accumulate(sums[i], only_if(counts[i * TAPS + t], texels[i + t]));
#else
                    accumulate(sums[i], texels[i / RUN * SPAN + i % RUN + t]);
#endif
                }
            }
        }
        offset.x += TAPS * spacing.x;
        if (offset.x == window.x * spacing.x) offset = ivec2(0, offset.y + spacing.y);
    }

#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        evaluate(row + i, slice, sums[i], i > 0);
        targets[i] = trimmed(results[0], slice);
    }
}
