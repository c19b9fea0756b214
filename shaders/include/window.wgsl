// A window that slides over an image, as in src/graph/ops.h.

struct WindowAxis { size: i32, stride: i32, dilation: i32, pad: i32, input: i32, output: i32 }

fn along_y() -> WindowAxis { return WindowAxis(p.y_size, p.y_stride, p.y_dilation, p.y_pad, p.y_input, p.y_output); }
fn along_x() -> WindowAxis { return WindowAxis(p.x_size, p.x_stride, p.x_dilation, p.x_pad, p.x_input, p.x_output); }

// The input position that this tap of an output reads, or -1.
fn input_of(axis: WindowAxis, output: i32, tap: i32) -> i32 {
    let position = output * axis.stride + tap * axis.dilation - axis.pad;
    return select(-1, position, is_within(position, axis.input));
}

// The output position that reads an input with this tap, or -1.
fn output_of(axis: WindowAxis, input: i32, tap: i32) -> i32 {
    let distance = input + axis.pad - tap * axis.dilation;
    if (axis.stride == 1) { return select(-1, distance, is_within(distance, axis.output)); }
    let position = quotient(max(distance, 0), axis.stride);
    return select(-1, position, (position * axis.stride == distance) & (position < axis.output));
}
