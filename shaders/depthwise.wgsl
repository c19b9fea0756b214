// A convolution with one filter for each channel, or its INPUT_GRADIENT. An invocation takes a quad of channels at four
// neighbouring pixels, which share their loads of the weights.

#include expression
#include window

fn source_of(axis: WindowAxis, position: i32, tap: i32) -> i32 {
#if INPUT_GRADIENT
    return output_of(axis, position, tap);
#else
    return input_of(axis, position, tap);
#end
}

fn run(invocation: i32) {
#if INPUT_GRADIENT
    let source_size = vec2i(p.x_output, p.y_output);
    let result_size = vec2i(p.x_input, p.y_input);
#else
    let source_size = vec2i(p.x_input, p.y_input);
    let result_size = vec2i(p.x_output, p.y_output);
#end
    var image = invocation;
    let channel = 4 * take(&image, (p.channels + 3) / 4);
    let x = 4 * take(&image, (result_size.x + 3) / 4);
    let y = take(&image, result_size.y);

    var sums = mat4x4f();
    for (var y_tap = 0; y_tap < p.y_size; y_tap++) {
        let source_y = source_of(along_y(), y, y_tap);
        if (source_y < 0) { continue; }
        let start = (image * source_size.y + source_y) * source_size.x * p.channels + channel;
        for (var x_tap = 0; x_tap < p.x_size; x_tap++) {
            let weights = right((y_tap * p.x_size + x_tap) * p.channels + channel);
#for I 4
            let x$I = source_of(along_x(), x + $I, x_tap);
            sums[$I] += select(ZERO, left(start + x$I * p.channels) * weights, x$I >= 0);
#end
        }
    }

    // Only this copy is indexed by a variable, so the sums stay in registers.
    var finished = sums;
    for (var i = 0; i < min(result_size.x - x, 4); i++) {
        let place = Place(((image * result_size.y + y) * result_size.x + x + i) * p.channels + channel, p.channels - channel);
        store_result0(place.index, place.count, evaluate(place, finished[i])[0]);
    }
}
