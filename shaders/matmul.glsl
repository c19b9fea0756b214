// A matrix product, summed over one chunk of the shared axis; map.glsl adds the chunks up and applies any epilogue.
// A fragment computes a 4x4 block. The target is [chunks, batch, m rounded up to 4, n].
//
// TRANSPOSE_A, TRANSPOSE_B

#include "include/texels.glsl"
#include "include/block.glsl"

uniform ivec4 sizes;     // batch, m, k, n
uniform ivec4 chunking;  // slices of k in a chunk

void main() {
#pragma copy_uniforms
    int row, slice;
    find_target(row, slice);
    int chunk = row >> 2;
    int block = split_index(chunk, (sizes.y + 3) >> 2);
    int batch = split_index(chunk, sizes.x);
    int end = min((chunk + 1) * chunking.x, (sizes.z + 3) >> 2);

    // Rows past m or n reach only padding; rows past k would reach the sums, and are masked.
    mat4 sums[1];
    sums[0] = mat4(0.0);
    for (int k = chunk * chunking.x; k < end; ++k) {
        mat4 a, b;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
#if TRANSPOSE_A
            a[j] = only_if(4 * k + j < sizes.z, FETCH(0, batch * sizes.z + 4 * k + j, block));
#else
            a[j] = FETCH(0, batch * sizes.y + 4 * block + j, k);
#endif
#if TRANSPOSE_B
            b[j] = FETCH(1, batch * sizes.w + 4 * slice + j, k);
#else
            b[j] = only_if(4 * k + j < sizes.z, FETCH(1, batch * sizes.z + 4 * k + j, slice));
#endif
        }
        sums[0] += (TRANSPOSE_B == 1 ? transpose(b) : b) * (TRANSPOSE_A == 1 ? transpose(a) : a);
    }
    store_blocks(sums, row, slice);
}
