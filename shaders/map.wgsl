// Element-wise work, a quad for each invocation. With other strides it also slices, transposes and joins tensors, and
// with PARTIALS it first combines the parts of a sum that was split.

#include expression

fn run(invocation: i32) {
    let place = place_of(invocation);
    var product = Quad();
#if PARTIALS
    product = partials(place.index);
    for (var part = 1; part < p.parts; part++) {
        product = combine(product, partials(part * p.part_size + place.index));
    }
#end
    // Every operand is read before any result is stored, which lets a variable be updated in place.
    let results = evaluate(place, product);

#if JOINS
    var row = place.index;
    let column = take(&row, p.source_row);
    let index = row * p.result_row + p.result_offset + column;
#else
    let index = place.index;
#end
#for R RESULTS
    store_result$R(index, place.count, results[$R]);
#end
}
