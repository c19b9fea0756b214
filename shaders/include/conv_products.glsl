// The products of one tap of a convolution, for one slice of the target. Source 0 is the image. Source 1 is the filter
// as the graph holds it, [taps * inputs of a group, outputs], so that training never repacks it.
//
// FORM        BLOCKS: groups are whole texels, and each step multiplies a texel by a 4x4 block
//             DEPTHWISE: one step, lane by lane
//             SCATTERED: any other grouping; each step gathers one channel for each lane
// TRANSPOSED  the image has the filter's outputs, and the target its inputs
// LANES       rows of a block: fewer than 4 where the filter has fewer inputs

#include "include/conv_forms.glsl"

// Steps in a tap; the target's slices (if SCATTERED, channels) in a group; filter rows in a tap; the last texel.
uniform ivec4 grouping;

vec4 weights[LANES];

#if FORM == BLOCKS
int first_slice;   // of this group in the image
int filter_start;  // of this fragment's first block

void find_group(int slice) {
    int group = slice;
    int within = split_index(group, grouping.y);
    first_slice = group * grouping.x;
    filter_start = TRANSPOSED == 1 ? 4 * within * SLICES(1) + first_slice : slice;
}

vec4 load_image(ivec2 start, int k) { return FETCH_FROM(0, start, first_slice + k); }

// A block may run past a tap's last row. Those weights are multiplied by zero, so they must not be stale memory, which
// could hold a NaN.
void load_weights(int tap, int k) {
    int position = filter_start + tap * grouping.z * SLICES(1) + (TRANSPOSED == 1 ? k : 4 * k * SLICES(1));
#pragma unroll
    for (int j = 0; j < LANES; ++j) {
        weights[j] = FETCH_FLAT(1, min(position, grouping.w));
        position += SLICES(1);
    }
}

void accumulate(inout vec4 sum, vec4 texel) {
#pragma unroll
    for (int j = 0; j < LANES; ++j) {
#if TRANSPOSED
        sum[j] += dot(weights[j], texel);
#else
        sum += weights[j] * texel[j];
#endif
    }
}

#elif FORM == DEPTHWISE
int own_slice;

void find_group(int slice) { own_slice = slice; }
vec4 load_image(ivec2 start, int k) { return FETCH_FROM(0, start, own_slice); }
void load_weights(int tap, int k) { weights[0] = FETCH_FLAT(1, tap * SLICES(1) + own_slice); }
void accumulate(inout vec4 sum, vec4 texel) { sum += weights[0] * texel; }

#else
int own_slice;
ivec4 first_channel;  // of each lane's group in the image
ivec4 within;         // each lane's place in its group

void find_group(int slice) {
    ivec4 group = (4 * slice + LANE) / grouping.y;
    own_slice = slice;
    first_channel = group * grouping.x;
    within = 4 * slice + LANE - group * grouping.y;
}

vec4 load_image(ivec2 start, int k) {
    vec4 texel;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        texel[j] = lane_of(FETCH_FROM(0, start, (first_channel[j] + k) >> 2), first_channel[j] + k);
    }
    return texel;
}

void load_weights(int tap, int k) {
#if TRANSPOSED
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        weights[0][j] = FETCH_ELEMENT(1, tap * grouping.z + within[j], first_channel[j] + k);
    }
#else
    weights[0] = FETCH(1, tap * grouping.z + k, own_slice);
#endif
}

void accumulate(inout vec4 sum, vec4 texel) { sum += weights[0] * texel; }
#endif
