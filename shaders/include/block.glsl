// Stores a block of four rows by one slice. With fewer than four targets, several fragments compute the same block and
// each keeps its share.

void store_block(mat4 block, int row, int slice) {
#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        targets[i] = trimmed(block[TARGETS == 4 ? i : (row & 3) + i], slice);
    }
}
