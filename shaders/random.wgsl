// The numbers of src/graph/random.h.

fn scramble(start: vec4u) -> vec4u {
    var x = (start ^ (start >> vec4u(16))) * 0x7feb352du;
    x = (x ^ (x >> vec4u(15))) * 0x846ca68bu;
    return x ^ (x >> vec4u(16));
}

fn run(invocation: i32) {
    let key = scramble(scramble(vec4u(source_word(0) + 0x9e3779b9u)) + bitcast<u32>(p.stream));
    let bits = scramble(scramble(vec4u(4 * invocation + LANES)) ^ key);
    store_result0(4 * invocation, 4, vec4f(bits >> vec4u(8)) * 0x1p-24f);
}
