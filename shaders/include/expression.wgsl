// Element-wise work. src/backend/webgpu/expression_code.cpp writes the statements.

#include arithmetic

// No quad reaches beyond a run of `p.width` elements, along which every operand has one stride.
struct Place { index: i32, count: i32 }

fn place_of(quad: i32) -> Place {
    var row = quad;
    let column = 4 * take(&row, (p.width + 3) / 4);
    return Place(row * p.width + column, min(p.width - column, 4));
}

// `product` is what the shader has summed, where the expression is an epilogue.
fn evaluate(place: Place, product: Quad) -> array<Quad, $RESULTS> {
#if INTEGERS
    live_lanes = LANES < vec4i(place.count);
#end
    let index = place.index;
    var rest = index;
    var results: array<Quad, $RESULTS>;
    $STATEMENTS
    return results;
}
