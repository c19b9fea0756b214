// For a quad of channels of one input pixel, sums the gradients (`left`) of the windows whose winner (`right`) it was.

#include window

fn run(invocation: i32) {
    var pixel = invocation;
    let channel = 4 * take(&pixel, (p.channels + 3) / 4);
    var image = pixel;
    let x = take(&image, p.x_input);
    let y = take(&image, p.y_input);

    var sum = vec4f();
    for (var y_tap = 0; y_tap < p.y_size; y_tap++) {
        let window_y = output_of(along_y(), y, y_tap);
        if (window_y < 0) { continue; }
        for (var x_tap = 0; x_tap < p.x_size; x_tap++) {
            let window_x = output_of(along_x(), x, x_tap);
            if (window_x < 0) { continue; }
            let at = ((image * p.y_output + window_y) * p.x_output + window_x) * p.channels + channel;
            sum += select(vec4f(), left(at), right(at) == vec4f(f32(y_tap * p.x_size + x_tap)));
        }
    }
    store_result0(pixel * p.channels + channel, p.channels - channel, sum);
}
