// The operands of product.wgsl for a batch of matrix products, in which all terms form one line.

var<private> matrix: i32;

fn open_slab(slab: i32) -> i32 {
    matrix = slab;
    return p.quads;
}

fn left_rows(block: i32) -> i32 {
#if LEFT_TRANSPOSED
    return matrix * p.rows * p.run + 4 * block;
#else
    return (matrix * p.rows + 4 * block) * p.run;
#end
}

fn left_line(start: i32, line: i32) -> i32 { return start; }

fn left_block(start: i32, k: i32) -> mat4x4f {
#if LEFT_TRANSPOSED
    let at = start + k * p.rows;
    return mat4x4f(left(at), left(at + p.rows), left(at + 2 * p.rows), left(at + 3 * p.rows));
#else
    let at = start + k;
    return transpose(mat4x4f(left(at), left(at + p.run), left(at + 2 * p.run), left(at + 3 * p.run)));
#end
}

fn right_line(line: i32) -> i32 { return matrix * p.run * p.columns; }

fn result_row(row: i32) -> i32 { return select(-1, (matrix * p.rows + row) * p.columns, row < p.rows); }
