// Multiplies the middle axis of [outer, size, inner] by a sparse matrix of `p.rows` rows: see Taps in src/graph/ops.h.

#include arithmetic

fn run(invocation: i32) {
    var line = invocation;
    let column = 4 * take(&line, (p.inner + 3) / 4);
    var outer = line;
    let row = take(&outer, p.rows);

    var sum = Quad();
    let end_tap = i32(starts_word(row + 1));
    for (var tap = i32(starts_word(row)); tap < end_tap; tap++) {
        let value = source((outer * p.size + i32(sources_word(tap))) * p.inner + column);
#if INTEGERS
        sum = value;
#else
        sum += weights_at(tap) * value;
#end
    }
    store_result0(line * p.inner + column, p.inner - column, sum);
}
