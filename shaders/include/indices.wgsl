// The run-time indices of a gather or a scatter, into an axis of `p.size`.

#include faults

// A negative index counts from the end. One out of range is reported, and gives -1.
fn position_at(i: i32) -> i32 {
    let index = indices_one(i);
    let low = bitcast<i32>(index.low.x);
    if (index.high.x == 0 && is_within(low, p.size)) { return low; }
    if (p.signed_indices != 0 && index.high.x == 0xffffffffu && low < 0 && low >= -p.size) { return low + p.size; }
    report_fault(p.size, index);
    return -1;
}
