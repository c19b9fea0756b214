// Combines `p.count` updates into the middle axis of [outer, size, inner]. There are no float atomics, so an invocation
// owns a quad of the result, and goes through all the indices in their order.

#include arithmetic
#include indices

fn run(invocation: i32) {
    var line = invocation;
    let column = 4 * take(&line, (p.inner + 3) / 4);
    var outer = line;
    let position = take(&outer, p.size);

    var value = source(line * p.inner + column);
    for (var i = 0; i < p.count; i++) {
        if (position_at(i) != position) { continue; }
        let update = updates((outer * p.count + i) * p.inner + column);
        value = $STATEMENTS;
    }
    store_result0(line * p.inner + column, p.inner - column, value);
}
