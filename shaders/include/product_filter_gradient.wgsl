// The operands of product.wgsl for a convolution's filter gradient. The terms are the output's pixels, and a line is one
// line of them. The rows are the channels under each tap, padded to whole blocks; or, where `p.x_taps` is 1, under each
// whole row of taps. `p.tap_rows` counts them without the padding.

#include product_image

var<private> group: i32;

fn open_slab(slab: i32) -> i32 {
    group = slab;
    return p.steps;
}

// Where four rows lie in the image, from the corner of a window. `x` counts elements.
struct Rows { start: i32, y: i32, x: i32 }

fn left_rows(block: i32) -> Rows {
    var y_tap = block;
    let channel = 4 * take(&y_tap, (p.tap_rows + 3) / 4);
    let x_tap = take(&y_tap, p.x_taps);
    let x = (x_tap * p.x_dilation - p.x_pad) * p.channels + channel;
    return Rows(group * p.group_channels, y_tap * p.y_dilation - p.y_pad, x);
}

fn left_line(rows: Rows, line: i32) -> Rows {
    var image = line;
    let y = rows.y + take(&image, p.y_output) * p.y_stride;
    return Rows(rows.start + (image * p.y_input + y) * p.x_input * p.channels, y, rows.x);
}

fn left_block(line: Rows, k: i32) -> mat4x4f {
    return mat4x4f(
#for I 4
        image_quad(line.start, p.x_input * p.channels, is_within(line.y, p.y_input), line.x + (k + $I) * p.x_stride * p.channels),
#end
    );
}

fn right_line(line: i32) -> i32 { return line * p.run * p.right_pitch + group * p.columns; }

fn result_row(row: i32) -> i32 {
    var tap = row;
    let channel = take(&tap, (p.tap_rows + 3) / 4 * 4);
    let start = (tap * p.tap_rows + channel) * p.right_pitch + group * p.columns;
    return select(-1, start, (row < p.rows) & (channel < p.tap_rows));
}
