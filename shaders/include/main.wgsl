// The start of every shader: its parameters, its tensors, and an entry point that calls its `run`.
// docs/webgpu-kernels.md explains the directives, and the names that start with a dollar sign.

#if NATIVE_HALVES
enable f16;
#end

struct Parameters {
    // A long dispatch is cut into several, each of which starts at another workgroup.
    first_group: i32,
    invocations: i32,
    infinity_bits: i32,
    $PARAMETERS
}
@group(0) @binding(0) var<uniform> p: Parameters;

// An invocation works on quads: up to four neighbouring elements, one in each lane of a vector.
const LANES = vec4i(0, 1, 2, 3);
const GROUP_SIZE = 64;

// For numbers that are not negative. Unsigned division needs fewer guards.
fn quotient(a: i32, b: i32) -> i32 { return i32(u32(a) / u32(b)); }

// Splits the innermost coordinate, which counts up to `size`, off a flat index.
fn take(rest: ptr<function, i32>, size: i32) -> i32 {
    let whole = *rest;
    *rest = quotient(whole, size);
    return whole - *rest * size;
}

fn is_within(position: i32, size: i32) -> bool { return u32(position) < u32(size); }

#include numbers
$TENSORS

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) member: u32) {
    let group = p.first_group + i32(id.x);
#if SHARED
    run(group, i32(member));
#else
    let invocation = group * GROUP_SIZE + i32(member);
    if (invocation < p.invocations) { run(invocation); }
#end
}
