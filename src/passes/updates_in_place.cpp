// Finds the updates that may overwrite their variable as they are computed. That takes an element-wise node which is
// the last to read the variable, and which has finished with each old element when it computes the new one.
#include <algorithm>

#include "passes/passes.h"

namespace convlet {
namespace {

// Whether `result` depends on every use of these inputs, so that in any order of evaluation it comes after them all.
bool follows_all_uses(Expression expression, int result, const std::vector<bool>& inputs) {
  const auto is_one_of_inputs = [&](int position) {
    const Instruction& instruction = expression.code[position];
    return instruction.op == Scalar::Input && inputs[instruction.input];
  };
  if (std::ranges::any_of(expression.results, is_one_of_inputs)) return false;
  expression.results = {expression.results[result]};
  const std::vector<bool> is_ancestor = expression.live();
  for (size_t at = 0; at < expression.code.size(); ++at) {
    const Instruction& instruction = expression.code[at];
    for (int i = 0; i < operand_count(instruction.op); ++i) {
      if (is_one_of_inputs(instruction.operands[i]) && !is_ancestor[at]) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<bool> find_updates_in_place(const Plan& plan) {
  const Graph& graph = plan.graph;
  // For each value, the variable whose memory it is, or -1.
  std::vector<int> variable_of(graph.value_count(), -1);
  std::vector<int> last_read;  // by variable
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const auto* variable = graph.made_by<op::Variable>(plan.locations[value].storage);
    if (variable == nullptr) continue;
    variable_of[value] = variable->index;
    if (variable->index >= std::ssize(last_read)) last_read.resize(variable->index + 1);
    last_read[variable->index] = std::max(last_read[variable->index], plan.locations[value].last_use);
  }

  const auto is_in_place = [&](const Update& update) {
    const Node& node = graph.producer(update.value);
    const auto* map = std::get_if<op::Map>(&node.op);
    const bool is_read_later =
        update.variable < std::ssize(last_read) && last_read[update.variable] > graph.producer_index(update.value);
    if (map == nullptr || is_read_later) return false;
    std::vector<bool> is_old_value;  // by input
    for (const ValueId input : node.inputs) is_old_value.push_back(variable_of[input] == update.variable);
    return follows_all_uses(map->expression, update.value - node.outputs[0], is_old_value);
  };
  std::vector<bool> in_place;
  for (const Update& update : graph.updates) in_place.push_back(is_in_place(update));
  return in_place;
}

}  // namespace convlet
