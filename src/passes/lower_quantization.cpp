// A quantised model arrives as float arithmetic between Quantize nodes. For a back end without integer kernels, those
// become arithmetic too, and the bytes disappear. Otherwise the floats disappear: whatever follows from codes element
// by element is kept as a table, nodes that only move elements move the codes, and products read them.
//
// Each node is written in the best form that the graph so far allows. The forms that nothing reads are dropped.
#include <algorithm>
#include <cmath>
#include <map>

#include "passes/code_tables.h"
#include "passes/integer_products.h"
#include "passes/passes.h"

namespace convlet {
namespace {

// Picking runs of fewer codes takes longer than resampling floats.
constexpr int kShortestPickedRun = 16;
// Of concatenations within concatenations.
constexpr int kDeepestSplit = 4;

template <class... Ops>
bool holds_any(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

bool is_quantize(const Node& node) {
  const auto* cast = std::get_if<op::Cast>(&node.op);
  return cast != nullptr && cast->conversion == op::Cast::Conversion::Quantize;
}

// Whether the back end has a fast way to do this to bytes.
bool moves_bytes(const Op& op, const Shape& input) {
  if (const auto* slice = std::get_if<op::Slice>(&op)) return slice->step == 1;
  const auto* resample = std::get_if<op::Resample>(&op);
  if (resample == nullptr) return holds_any<op::Reshape, op::Concat>(op);
  const Taps& taps = *resample->taps;
  for (int row = 0; row < taps.rows(); ++row) {
    if (taps.starts[row + 1] != row + 1 || taps.weights[row] != 1) return false;
  }
  return element_count(input, resample->axis + 1, rank(input)) >= kShortestPickedRun;
}

// Whether x holds every element of its node's input and nothing else, as after nearest upsampling, and its codes can
// be made in the same way.
bool repeats_input(const Value& x) {
  const auto* resample = x.graph->made_by<op::Resample>(x.id);
  if (resample == nullptr || !moves_bytes(x.graph->producer(x.id).op, input_of(x).shape())) return false;
  int reached = 0;
  for (const int source : resample->taps->sources) reached += source == reached ? 1 : 0;
  return reached == input_of(x).size(resample->axis);
}

// The inputs of a concatenation. Two that are the halves of one value may count as that value.
std::vector<Value> parts_of(const Value& x, bool joins_halves = true) {
  Graph& graph = *x.graph;
  const int axis = graph.made_by<op::Concat>(x.id)->axis;
  const auto is_slice_from = [&](const Value& part, int start) {
    const auto* slice = graph.made_by<op::Slice>(part.id);
    return slice != nullptr && slice->axis == axis && slice->step == 1 && slice->start == start;
  };
  std::vector<Value> parts;
  for (const ValueId id : graph.producer(x.id).inputs) {
    const Value part{&graph, id};
    if (joins_halves && !parts.empty() && is_slice_from(parts.back(), 0) &&
        is_slice_from(part, parts.back().size(axis)) && input_of(part).id == input_of(parts.back()).id &&
        parts.back().size(axis) + part.size(axis) == input_of(part).size(axis)) {
      parts.back() = input_of(part);
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

Value codes_of(const Value& x, const Value& scale, const Value& zero, int depth = 0) {
  Graph& graph = *x.graph;
  const float step = known_number(scale);
  const float shift = known_number(zero);
  const bool is_dynamic = !(step > 0) || std::isnan(shift);
  if (const auto* join = graph.made_by<op::Concat>(x.id); join != nullptr && depth < kDeepestSplit) {
    const int axis = join->axis;
    // With a stored scale, a product would requantise the whole value itself, and round differently.
    std::vector<Value> parts = parts_of(x, is_dynamic);
    for (Value& part : parts) part = codes_of(part, scale, zero, depth + 1);
    return concat(parts, axis);
  }
  if (is_dynamic && depth < kDeepestSplit && repeats_input(x)) {
    const Op resample = graph.producer(x.id).op;
    return emit(graph, resample, {codes_of(input_of(x), scale, zero, depth + 1)});
  }
  if (is_dynamic) return quantize(x, scale, zero);
  if (Tabled tabled = as_tabled(x)) {
    for (float& entry : tabled.table) entry = static_cast<float>(code_of(entry / step, shift));
    return look_up(tabled.codes, tabled.table, ElementType::Uint8);
  }
  const Value requantized = requantized_product(x, step, shift);
  return requantized ? requantized : quantize(x, scale, zero);
}

// A node that moves the elements of tabled values, as a table of moved codes. Empty for any other node.
Value move_codes(const Op& op, std::vector<Value> inputs) {
  const Tabled first = as_tabled(inputs[0]);
  if (!first) return {};
  Graph& graph = *first.codes.graph;
  if (moves_bytes(op, inputs[0].shape())) {
    for (Value& input : inputs) {
      const Tabled part = as_tabled(input);
      if (part.table != first.table) return {};
      input = part.codes;
    }
    return look_up(emit(graph, op, inputs), first.table);
  }
  const bool keeps_order = std::holds_alternative<op::MaxPool>(op) && std::ranges::is_sorted(first.table);
  if (!keeps_order && !std::holds_alternative<op::Transpose>(op)) return {};
  return look_up(move_before_quantizing(op, first.codes), first.table);
}

struct QuantizationLowering {
  Evaluator evaluate;
  bool multiplies_integers;
  bool has_variables = false;  // so far
  std::map<ValueId, Value> extents;

  // The largest of all of x, or of -x, as dynamic quantisation needs them. One pass gives both. A concatenation's come
  // from its parts, so that only its codes are ever joined.
  Value largest(const Value& x, bool is_negated, int depth = 0) {
    Graph& graph = *x.graph;
    if (graph.made_by<op::Concat>(x.id) != nullptr && depth < kDeepestSplit) {
      std::vector<Value> parts = parts_of(x);
      for (Value& part : parts) part = largest(part, is_negated, depth + 1);
      return reduce(op::Reduction::Max, concat(parts, 0), {0});
    }
    if (depth < kDeepestSplit && repeats_input(x)) return largest(input_of(x), is_negated, depth + 1);
    Value& both = extents[x.id];
    const Expression terms{{{.op = Scalar::Input}, {.op = Scalar::Neg}}, {0, 1}};
    if (!both) both = emit(graph, op::Reduce{op::Reduction::Max, x.shape(), 0, x.rank(), terms}, {x});
    return {&graph, both.id + (is_negated ? 1 : 0)};
  }

  // Empty for another reduction, and for one that may need a gradient.
  Value extent(const op::Reduce& op, const Value& x) {
    if (op.reduction != op::Reduction::Max || op.last - op.first != x.rank() || has_variables) return {};
    const bool is_negated = is_result_of(*x.graph, x.id, Scalar::Neg);
    return largest(is_negated ? input_of(x) : x, is_negated);
  }

  // For a node with one output.
  Value write(const Op& op, std::vector<Value> inputs) {
    const Value x = inputs[0];
    const ElementType type = x.type();
    if (const auto* conversion = std::get_if<op::Cast>(&op)) {
      if (conversion->conversion == op::Cast::Conversion::Plain) return cast(x, conversion->type, conversion->is_exact);
      if (multiplies_integers) return codes_of(x, inputs[1], inputs[2]);
      return cast(quantize_in_floats(x, inputs[1], inputs[2]), ElementType::Uint8, true);
    }
    // The casts around such a node cancel against those of its neighbours.
    if ((type == ElementType::Uint8 || type == ElementType::Int8) &&
        holds_any<op::Reshape, op::Transpose, op::Slice, op::Concat, op::Resample>(op)) {
      for (Value& input : inputs) input = cast(input, ElementType::Float);
      return cast(write(op, inputs), type, true);
    }
    Value better;
    if (multiplies_integers && type == ElementType::Float) {
      if (const auto* map = std::get_if<op::Map>(&op)) {
        better = map_as_table(*map, inputs, evaluate);
      } else if (const auto* reduce = std::get_if<op::Reduce>(&op)) {
        better = extent(*reduce, x);
      } else {
        better = holds_any<op::Conv, op::MatMul>(op) ? integer_product(op, inputs) : move_codes(op, inputs);
      }
    }
    return better ? better : emit(*x.graph, op, inputs);
  }
};

}  // namespace

Graph lower_quantization(Graph graph, Evaluator evaluate, bool multiplies_integers) {
  if (std::ranges::none_of(graph.nodes(), is_quantize)) return graph;
  QuantizationLowering lowering{evaluate, multiplies_integers};
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    lowering.has_variables = lowering.has_variables || std::holds_alternative<op::Variable>(node.op);
    if (node.inputs.empty() || node.outputs.size() > 1) {
      rewriter.copy(node);
    } else {
      rewriter.replace(node.outputs[0], lowering.write(node.op, rewriter.visit(node)));
    }
  }
  return merge_tables(rewriter.finish());
}

}  // namespace convlet
