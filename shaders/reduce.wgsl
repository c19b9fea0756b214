// Sums an expression, or takes its maximum, along the middle axis of [outer, steps, inner]; or, with ALONG_ROWS, along
// the last of [outer, inner]. Part k takes every `p.parts`-th step from k on, so that neighbouring invocations read
// neighbouring memory.

#include expression

fn run(invocation: i32) {
    var outer = invocation;
#if !ALONG_ROWS
    let place = place_of(take(&outer, p.quads));
#end
    let part = take(&outer, p.parts);

    var total = Quad();
    for (var step = part; step < p.steps; step += p.parts) {
#if ALONG_ROWS
        let place = place_of(step);
        let all_lanes = evaluate(Place(outer * p.inner + place.index, place.count), Quad())[0];
#if MAXIMUM
        let term = choose(LANES < vec4i(place.count), all_lanes, lane(all_lanes, 0));
#else
        let term = choose(LANES < vec4i(place.count), all_lanes, Quad());
#end
#else
        let term = evaluate(Place((outer * p.steps + step) * p.inner + place.index, place.count), Quad())[0];
#end
        // A maximum starts from its first term, since WGSL promises nothing of an infinity.
        total = choose(vec4(step == part), term, combine(total, term));
    }

#if ALONG_ROWS
    total = combine(combine(lane(total, 0), lane(total, 1)), combine(lane(total, 2), lane(total, 3)));
    store_result0(part * p.part_size + outer, 1, total);
#else
    store_result0(part * p.part_size + outer * p.inner + place.index, place.count, total);
#end
}
