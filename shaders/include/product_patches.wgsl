// The operands of product.wgsl for a convolution, or for its INPUT_GRADIENT. A row is a pixel of the result, and a line
// is the channels under one tap. Where channels would fill their quads badly, a line is a whole row of taps, and
// `p.x_taps` is 1.
//
// With a stride, only every few taps reach a pixel of the input gradient. The pixels that the same taps reach are a
// phase, and each phase is a convolution of its own, with a stride of 1.

#include product_image

// Along one axis: tap t of the row at `position` reads the image at origin + position * stride + t * shift.
struct Walk { image: i32, positions: i32, phase: i32, origin: i32, stride: i32, taps: i32, shift: i32, first_tap: i32 }

var<private> y_walk: Walk;
var<private> x_walk: Walk;
var<private> group: i32;

#if INPUT_GRADIENT
// The taps of a phase lie `gap` apart.
fn walk_of(axis: WindowAxis, phase: i32, gap: i32) -> Walk {
    var first = 0;
    // Some drivers get the remainder of a negative number wrong.
    while ((first < axis.size) & (u32(abs(phase + axis.pad - first * axis.dilation)) % u32(axis.stride) != 0)) { first++; }
    let origin = (phase + axis.pad - first * axis.dilation) / axis.stride;
    let positions = quotient(axis.input + axis.stride - 1, axis.stride);
    let taps = quotient(axis.size - first + gap - 1, gap);
    return Walk(axis.output, positions, phase, origin, 1, taps, -quotient(gap * axis.dilation, axis.stride), first);
}
#else
fn walk_of(axis: WindowAxis, taps: i32) -> Walk {
    return Walk(axis.input, axis.output, 0, -axis.pad, axis.stride, taps, axis.dilation, 0);
}
#end

fn open_slab(slab: i32) -> i32 {
    var rest = slab;
#if INPUT_GRADIENT
    let x = walk_of(along_x(), take(&rest, min(p.x_stride, p.x_input)), p.x_gap);
    let y = walk_of(along_y(), take(&rest, min(p.y_stride, p.y_input)), p.y_gap);
#else
    let x = walk_of(along_x(), p.x_taps);
    let y = walk_of(along_y(), p.y_size);
#end
    y_walk = y;
    x_walk = x;
    group = rest;
    return y.taps * x.taps * p.quads;
}

// For each of four rows. `x` counts elements.
struct Rows { start: vec4i, y: vec4i, x: vec4i }

fn left_rows(block: i32) -> Rows {
    let row = vec4u(4 * block + LANES);
    let line = row / u32(x_walk.positions);
    let image = line / u32(y_walk.positions);
    let x = vec4i(row - line * u32(x_walk.positions));
    let y = vec4i(line - image * u32(y_walk.positions));
    return Rows(
        vec4i(image) * (y_walk.image * x_walk.image * p.channels) + group * p.group_channels,
        y_walk.origin + y * y_walk.stride,
        (x_walk.origin + x * x_walk.stride) * p.channels,
    );
}

fn left_line(rows: Rows, line: i32) -> Rows {
    var y_tap = line;
    let x_tap = take(&y_tap, x_walk.taps);
    let y = rows.y + y_tap * y_walk.shift;
    return Rows(rows.start + y * (x_walk.image * p.channels), y, rows.x + x_tap * x_walk.shift * p.channels);
}

fn left_block(line: Rows, k: i32) -> mat4x4f {
    return transpose(mat4x4f(
#for I 4
        image_quad(line.start[$I], x_walk.image * p.channels, is_within(line.y[$I], y_walk.image), line.x[$I] + k),
#end
    ));
}

#if INPUT_GRADIENT
fn right_line(line: i32) -> i32 {
    var y_tap = line;
    let x_tap = take(&y_tap, x_walk.taps);
    let tap = (y_walk.first_tap + y_tap * p.y_gap) * p.x_size + x_walk.first_tap + x_tap * p.x_gap;
    return tap * p.columns * p.right_pitch + group * p.group_channels;
}

fn result_row(row: i32) -> i32 {
    var image = row;
    let x = take(&image, x_walk.positions) * p.x_stride + x_walk.phase;
    let y = take(&image, y_walk.positions) * p.y_stride + y_walk.phase;
    let start = (((image * p.y_input + y) * p.x_input + x) * p.groups + group) * p.columns;
    return select(-1, start, (row < p.rows) & (y < p.y_input) & (x < p.x_input));
}
#else
fn right_line(line: i32) -> i32 { return line * p.run * p.right_pitch + group * p.columns; }

fn result_row(row: i32) -> i32 { return select(-1, (row * p.groups + group) * p.columns, row < p.rows); }
#end
