// Matrix products, and convolutions and their gradients as matrix products whose left operand is never stored.
//
// All work is on blocks of 4 x 4. An operand's block has a vector for each of four terms of the sum, and a result's
// block has one for each of four rows. The terms come in lines of `p.run`, such as the channels under one tap, and a
// step takes four of them. A slab is one of several products: a batch's matrix, a group, a phase of a stride.
//
// The included file says where the operands lie:
//   open_slab(slab)           chooses the slab, and returns its number of steps
//   left_rows(block)          what stays the same for four rows
//   left_line(rows, line)     what stays the same for them along a line
//   left_block(line, k)       their terms from k on
//   right_line(line)          where a line starts in the right operand
//   result_row(row)           where a row starts in the result, or -1 if there is no such row
//
// Every tiling adds each result's terms in the same order.

#include expression
#if FILTER_GRADIENT
#include product_filter_gradient
#elif PATCHES
#include product_patches
#else
#include product_matrix
#end

fn right_block(start: i32, block: i32, k: i32) -> mat4x4f {
#if RIGHT_TRANSPOSED
    let at = start + 4 * block * p.right_pitch + k;
#else
    let at = start + k * p.right_pitch + 4 * block;
#end
    let loaded = mat4x4f(right(at), right(at + p.right_pitch), right(at + 2 * p.right_pitch), right(at + 3 * p.right_pitch));
#if RIGHT_TRANSPOSED
    return transpose(loaded);
#else
    return loaded;
#end
}

// Terms beyond the end of a line become zero in both operands, since either may be a NaN.
fn clipped(block: mat4x4f, k: i32) -> mat4x4f {
#if RAGGED
    return mat4x4f(
        block[0],
        select(ZERO, block[1], k + 1 < p.run),
        select(ZERO, block[2], k + 2 < p.run),
        select(ZERO, block[3], k + 3 < p.run),
    );
#else
    return block;
#end
}

// Spelt out, because a product of matrices leaves the order of its sums to the driver.
fn multiply_add(sums: mat4x4f, a: mat4x4f, b: mat4x4f) -> mat4x4f {
    return mat4x4f(
#for I 4
        sums[$I] + a[0][$I] * b[0] + a[1][$I] * b[1] + a[2][$I] * b[2] + a[3][$I] * b[3],
#end
    );
}

// In blocks, and in steps.
struct Tile { row: i32, column: i32, part: i32, first_step: i32, end_step: i32 }

// Neighbouring tiles lie in a band of a few columns, so that they share loads of both operands.
fn open_tile(number: i32, height: i32, width: i32) -> Tile {
    var rest = number;
    let column_in_band = take(&rest, p.band);
    let row = take(&rest, p.row_tiles);
    let column = column_in_band + p.band * take(&rest, p.bands);
    let part = take(&rest, p.parts);
    let first_step = part * p.part_steps;
    return Tile(row * height, column * width, part, first_step, min(first_step + p.part_steps, open_slab(rest)));
}

// The blocks lie `gap` apart. In a loop, the epilogue is compiled once.
fn store_blocks(part: i32, first_row: i32, first_column: i32, gap: i32, blocks: array<mat4x4f, $ROWS * $COLUMNS>) {
    var sums = blocks;
    for (var row = 0; row < 4 * $ROWS; row++) {
        let start = result_row(4 * (first_row + gap * (row >> 2)) + (row & 3));
        for (var block = 0; block < $COLUMNS; block++) {
            let column = 4 * (first_column + gap * block);
            if (start < 0 || column >= p.columns) { break; }
            let place = Place(start + column, p.columns - column);
            let value = evaluate(place, sums[(row >> 2) * $COLUMNS + block][row & 3])[0];
            store_result0(part * p.part_size + place.index, place.count, value);
        }
    }
}

#if SHARED
// A workgroup computes 16 x 16 blocks, and each of its 8 x 8 members four of them. For each stage of four steps, every
// member fetches one block of each operand for all. The index is [step][term][block], which spreads a read over the banks.
var<workgroup> left_stage: array<vec4f, 256>;
var<workgroup> right_stage: array<vec4f, 256>;

fn run(group: i32, member: i32) {
    let tile = open_tile(group, 16, 16);
    let fetched_block = member & 15;
    let fetched_step = member >> 4;
    let rows = left_rows(tile.row + fetched_block);
    let own_row = member >> 3;
    let own_column = member & 7;
#for R 2
#for C 2
    var sums$R$C = mat4x4f();
#end
#end

    for (var stage = tile.first_step; stage < tile.end_step; stage += 4) {
        var line = stage + fetched_step;
        let k = 4 * take(&line, p.quads);
        let fetched_left = clipped(left_block(left_line(rows, line), k), k);
        let fetched_right = clipped(right_block(right_line(line), tile.column + fetched_block, k), k);
#for I 4
        left_stage[64 * fetched_step + 16 * $I + fetched_block] = fetched_left[$I];
        right_stage[64 * fetched_step + 16 * $I + fetched_block] = fetched_right[$I];
#end
        workgroupBarrier();
        for (var step = 0; step < min(tile.end_step - stage, 4); step++) {
#for I 2
            let y$I = 64 * step + own_row + 8 * $I;
            let x$I = 64 * step + own_column + 8 * $I;
            let a$I = mat4x4f(left_stage[y$I], left_stage[y$I + 16], left_stage[y$I + 32], left_stage[y$I + 48]);
            let b$I = mat4x4f(right_stage[x$I], right_stage[x$I + 16], right_stage[x$I + 32], right_stage[x$I + 48]);
#end
#for R 2
#for C 2
            sums$R$C = multiply_add(sums$R$C, a$R, b$C);
#end
#end
        }
        workgroupBarrier();
    }
    store_blocks(tile.part, tile.row + own_row, tile.column + own_column, 8, array(sums00, sums01, sums10, sums11));
}

#else
// Each invocation computes ROWS x COLUMNS blocks in registers, and leaves all sharing to the caches.
fn run(invocation: i32) {
    let tile = open_tile(invocation, $ROWS, $COLUMNS);
#for R ROWS
    let rows$R = left_rows(tile.row + $R);
#for C COLUMNS
    var sums$R$C = mat4x4f();
#end
#end

    var step = tile.first_step;
    while (step < tile.end_step) {
        let line = quotient(step, p.quads);
        let line_step = line * p.quads;
        let end_step = min(line_step + p.quads, tile.end_step);
        let start = right_line(line);
#for R ROWS
        let line$R = left_line(rows$R, line);
#end
        for (; step < end_step; step++) {
            let k = 4 * (step - line_step);
#for C COLUMNS
            let b$C = clipped(right_block(start, tile.column + $C, k), k);
#end
#for R ROWS
            let a$R = clipped(left_block(line$R, k), k);
#for C COLUMNS
            sums$R$C = multiply_add(sums$R$C, a$R, b$C);
#end
#end
        }
    }
    store_blocks(tile.part, tile.row, tile.column, 1, array(
#for R ROWS
#for C COLUMNS
        sums$R$C,
#end
#end
    ));
}
#end
