// A shader cannot fail a run. It leaves a record in `faults`, which is read back with the outputs: 1; the size
// of the axis that an index has missed, or DIVISION_BY_ZERO; that index, in two words; and whether it was a scatter's.

const DIVISION_BY_ZERO = -1;

fn report_fault(kind: i32, index: Longs) {
    // Only the first to come writes, so that the words belong together.
    if (atomicExchange(&faults[0], 1) != 0) { return; }
    atomicStore(&faults[1], u32(kind));
    atomicStore(&faults[2], index.low.x);
    atomicStore(&faults[3], index.high.x);
#if SCATTERS
    atomicStore(&faults[4], 1);
#end
}
