// An element-wise expression, with one target for each result.
//
// CHUNKED  source 0 holds partial results, which are combined first and enter the expression as its `product`. This is
//          the second pass of every long sum, and lets an optimiser's update finish the gradient that it reads.

#include "include/texels.glsl"
#include "include/expression.glsl"
#include "include/reduction.glsl"

#if CHUNKED
uniform ivec4 chunking;  // chunks, rows in a chunk, rows in a section, rows of padding after each section
#endif

void main() {
    int row, slice;
    find_target(row, slice);
    vec4 total = NEUTRAL;
#if CHUNKED
    int first = row + row / chunking.z * chunking.w;
    for (int chunk = 0; chunk < chunking.x; ++chunk) {
        total = combine(total, FETCH(0, first + chunk * chunking.y, slice));
    }
#endif
    evaluate(row, slice, total);
#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        targets[i] = trimmed(results[i], slice);
    }
}
