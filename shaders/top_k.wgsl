// The positions of the largest, or SMALLEST, elements of each row. An invocation finds the rank of one element, by
// counting those that come before it, so no sorting and no barrier is needed. It stops once the element is out.

#include arithmetic

fn run(invocation: i32) {
    var row = invocation;
    let position = take(&row, p.size);
    let own = source_one(invocation);
    var rank = 0;
    for (var first = 0; first < p.size && rank < p.count; first += 4) {
        let others = source(row * p.size + first);
#if SMALLEST
        let is_ahead = outranks(own, others);
        let is_behind = outranks(others, own);
#else
        let is_ahead = outranks(others, own);
        let is_behind = outranks(own, others);
#end
        let positions = first + LANES;
        let comes_before = (is_ahead | (!is_behind & (positions < vec4i(position)))) & (positions < vec4i(p.size));
        rank += dot(vec4i(comes_before), vec4i(1));
    }
    if (rank < p.count) { store_result0(row * p.count + rank, 1, Longs(vec4u(u32(position)), vec4u())); }
}
