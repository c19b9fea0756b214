// Picks `p.rows` positions along the middle axis of [outer, size, inner], by indices that are known only at run time.

#include indices

fn run(invocation: i32) {
    var line = invocation;
    let column = 4 * take(&line, (p.inner + 3) / 4);
    var outer = line;
    let position = position_at(take(&outer, p.rows));
    store_result0(line * p.inner + column, p.inner - column, source((outer * p.size + position) * p.inner + column));
}
