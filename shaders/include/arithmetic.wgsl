// `Quad` and its operations, for the element type of this dispatch.

#if INTEGERS
#include integers
#else
#include floats
#end

// One step of a sum or of a maximum, in which a NaN wins.
fn combine(a: Quad, b: Quad) -> Quad {
#if MAXIMUM
    return choose(outranks(b, a), b, a);
#else
    return scalar_add(a, b);
#end
}
