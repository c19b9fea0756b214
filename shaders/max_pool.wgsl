// The largest tap for a quad of channels, and with WINNERS its number. The first among equals wins, and a NaN always.

#include window

fn run(invocation: i32) {
    var pixel = invocation;
    let channel = 4 * take(&pixel, (p.channels + 3) / 4);
    var image = pixel;
    let x = take(&image, p.x_output);
    let y = take(&image, p.y_output);

    var best = minus_infinity();
    var winner = vec4f();
    for (var y_tap = 0; y_tap < p.y_size; y_tap++) {
        let source_y = input_of(along_y(), y, y_tap);
        for (var x_tap = 0; x_tap < p.x_size; x_tap++) {
            let source_x = input_of(along_x(), x, x_tap);
            if (min(source_x, source_y) < 0) { continue; }
            let value = left(((image * p.y_input + source_y) * p.x_input + source_x) * p.channels + channel);
            // Minus infinity is never compared as a number.
            let is_larger = (is_minus_infinity(best) | (value > best)) & !is_minus_infinity(value) & !is_nan(best);
            let wins = is_larger | is_nan(value);
            best = select(best, value, wins);
            winner = select(winner, vec4f(f32(y_tap * p.x_size + x_tap)), wins);
        }
    }
    store_result0(pixel * p.channels + channel, p.channels - channel, best);
#if WINNERS
    store_result1(pixel * p.channels + channel, p.channels - channel, winner);
#end
}
