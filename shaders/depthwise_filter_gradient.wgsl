// The filter gradient of depthwise.wgsl. An invocation sums a quad of channels under one tap, over one part of the
// output's pixels.

#include window

fn run(invocation: i32) {
    var part = invocation;
    let channel = 4 * take(&part, (p.channels + 3) / 4);
    let x_tap = take(&part, p.x_size);
    let y_tap = take(&part, p.y_size);

    var sum = vec4f();
    var pixel = part * p.part_steps;
    let end_pixel = min(pixel + p.part_steps, p.steps);
    while (pixel < end_pixel) {
        var image = pixel;
        var x = take(&image, p.x_output);
        let source_y = input_of(along_y(), take(&image, p.y_output), y_tap);
        let start = (image * p.y_input + source_y) * p.x_input * p.channels + channel;
        for (let line_end = min(pixel - x + p.x_output, end_pixel); pixel < line_end; pixel++) {
            let source_x = input_of(along_x(), x, x_tap);
            let term = left(start + source_x * p.channels) * right(pixel * p.channels + channel);
            sum += select(vec4f(), term, min(source_x, source_y) >= 0);
            x++;
        }
    }
    store_result0(part * p.part_size + (y_tap * p.x_size + x_tap) * p.channels + channel, p.channels - channel, sum);
}
