// Stores blocks of four rows by one slice. With fewer than four targets, several fragments compute the same block and
// each keeps its share.

void store_blocks(mat4 blocks[(TARGETS + 3) / 4], int row, int slice) {
#pragma unroll
    for (int i = 0; i < TARGETS; ++i) {
        targets[i] = trimmed(blocks[i / 4][TARGETS >= 4 ? i % 4 : (row & 3) + i], slice);
    }
}
