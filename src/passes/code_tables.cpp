#include "passes/code_tables.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "passes/integer_products.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

std::vector<float> identity_table() {
  std::vector<float> table(kCodeCount);
  std::iota(table.begin(), table.end(), 0);
  return table;
}

// If the codes are themselves looked up, makes this a table of the codes before them. Says whether it did.
bool step_back(Tabled& tabled) {
  Tabled earlier = as_tabled(tabled.codes);
  if (!earlier) return false;
  for (float& entry : earlier.table) entry = tabled.table[static_cast<int>(entry)];
  tabled = std::move(earlier);
  return true;
}

}  // namespace

Value input_of(const Value& value, int position) {
  return {value.graph, value.graph->producer(value.id).inputs[position]};
}

bool is_quantized(const Value& value) {
  const auto* cast = value.graph->made_by<op::Cast>(value.id);
  return cast != nullptr && cast->conversion == op::Cast::Conversion::Quantize;
}

Value move_before_quantizing(const Op& op, const Value& codes) {
  Graph& graph = *codes.graph;
  if (is_quantized(codes)) return quantize(emit(graph, op, {input_of(codes)}), input_of(codes, 1), input_of(codes, 2));
  return quantize(emit(graph, op, {cast(codes, ElementType::Float)}), scalar(graph, 1), scalar(graph, 0));
}

float known_number(const Value& value) {
  const auto* constant = value.graph->made_by<op::Constant>(value.id);
  const bool is_known = constant != nullptr && value.graph->type(value.id).is_one_float();
  return is_known ? constant->values.floats()[0] : std::numeric_limits<float>::quiet_NaN();
}

Tabled as_tabled(const Value& value) {
  const auto* cast = value.graph->made_by<op::Cast>(value.id);
  if (cast == nullptr || input_of(value).type() != ElementType::Uint8) return {};
  const bool gives_floats = cast->type == ElementType::Float;
  Tabled tabled{input_of(value), identity_table()};
  if (cast->conversion != op::Cast::Conversion::Lookup) return gives_floats ? tabled : Tabled();
  const SharedBytes& table = value.graph->made_by<op::Constant>(input_of(value, 1).id)->values;
  for (int code = 0; code < kCodeCount; ++code) {
    tabled.table[code] = gives_floats ? table.floats()[code] : static_cast<float>(table.bytes()[code]);
  }
  return tabled;
}

Value look_up(const Value& codes, const std::vector<float>& table, ElementType type) {
  if (table == identity_table()) return cast(codes, type);
  Array entries = Array::zeros({{kCodeCount}, type});
  for (size_t code = 0; code < entries.values.size(); ++code) entries.values[code] = table[code];
  for (size_t code = 0; code < entries.integers.size(); ++code) entries.integers[code] = static_cast<int>(table[code]);
  return emit(*codes.graph, op::Cast{type, false, op::Cast::Conversion::Lookup},
              {codes, constant(*codes.graph, entries)});
}

Value map_as_table(const op::Map& map, const std::vector<Value>& inputs, Evaluator evaluate) {
  // In x * sigmoid(x), the second factor is a table of codes that are looked up from those of the first.
  const auto is_computed = [](const Value& input) { return std::isnan(known_number(input)); };
  const bool needs_common_codes = std::ranges::count_if(inputs, is_computed) > 1;
  Value codes;
  std::vector<Array> arrays(inputs.size());
  std::vector<const Array*> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(&arrays[i]);
    arrays[i].values = {known_number(inputs[i])};
    if (!is_computed(inputs[i])) continue;
    Tabled tabled = as_tabled(inputs[i]);
    if (!tabled) return {};
    for (bool goes_on = needs_common_codes; goes_on;) goes_on = step_back(tabled);
    if (tabled.codes.shape() != map.shape || (codes && codes.id != tabled.codes.id)) return {};
    codes = tabled.codes;
    arrays[i] = {{kCodeCount}, ElementType::Float, {tabled.table.begin(), tabled.table.end()}};
  }
  if (!codes) return {};
  const std::vector<double> results = evaluate(op::Map{{kCodeCount}, map.expression}, operands)[0].values;
  return look_up(codes, {results.begin(), results.end()});
}

Graph merge_tables(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    rewriter.copy(node);
    const Value value = rewriter[node.outputs[0]];
    Tabled tabled = value.type() == ElementType::Uint8 ? as_tabled(value) : Tabled();
    if (!tabled || uses[node.inputs[0]] > 1) continue;
    if (step_back(tabled)) rewriter.replace(node.outputs[0], look_up(tabled.codes, tabled.table, ElementType::Uint8));
    const auto* conv = value.graph->made_by<op::Conv>(input_of(value).id);
    if (conv == nullptr) continue;
    IntegerProduct product = *conv->integers;
    std::vector<uint8_t> table(kCodeCount);
    const auto earlier = view_as<uint8_t>(product.table.bytes());
    for (int code = 0; code < kCodeCount; ++code) {
      table[code] = static_cast<uint8_t>(tabled.table[earlier.empty() ? code : earlier[code]]);
    }
    product.table = std::make_shared<const std::vector<uint8_t>>(std::move(table));
    rewriter.replace(node.outputs[0], with_product(tabled.codes, std::move(product)));
  }
  return rewriter.finish();
}

}  // namespace convlet
