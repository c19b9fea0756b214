// Walking backwards, each Map joins the group of its earliest consumer if that is a Map or Reduce over the same shape.
// A group runs where its last node stood, before any other consumer of its members, so no cycle can arise. A group with
// one result then becomes the epilogue of a convolution or matrix product that only it reads.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

Expression* epilogue_of(Op& op) {
  if (auto* conv = std::get_if<op::Conv>(&op)) return &conv->epilogue;
  if (auto* gradient = std::get_if<op::ConvInputGradient>(&op)) return &gradient->epilogue;
  if (auto* product = std::get_if<op::MatMul>(&op)) return &product->epilogue;
  return nullptr;
}

// The element-wise part of a Map or a Reduce, and the shape that it runs over.
std::pair<const Expression*, const Shape*> element_wise_part(const Node& node) {
  if (const auto* map = std::get_if<op::Map>(&node.op)) return {&map->expression, &map->shape};
  if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) return {&reduce->term, &reduce->shape};
  return {nullptr, nullptr};
}

struct Group {
  std::set<int> members;  // node positions; the group runs at the last
  std::set<ValueId> results;
};

// A group's members as one expression over `inputs`.
struct Merged {
  Expression expression;
  std::vector<ValueId> inputs;
};

// `leading`, if not negative, becomes input 0.
Merged merge(const Graph& graph, const Group& group, ValueId leading = -1) {
  Merged merged;
  std::vector<Instruction>& code = merged.expression.code;
  std::map<ValueId, int> slots;
  const auto slot_of = [&](ValueId value) {
    const auto [entry, is_new] = slots.try_emplace(value, static_cast<int>(code.size()));
    if (!is_new) return entry->second;
    const auto* constant = graph.made_by<op::Constant>(value);
    if (constant != nullptr && constant->type == ElementType::Float && element_count(constant->shape) == 1) {
      code.push_back({.op = Scalar::Literal, .literal = constant->values.floats()[0]});
    } else {
      code.push_back({.op = Scalar::Input, .input = static_cast<int>(merged.inputs.size())});
      merged.inputs.push_back(value);
    }
    return entry->second;
  };

  if (leading >= 0) slot_of(leading);
  for (const int member : group.members) {
    const Node& node = graph.nodes()[member];
    const Expression& expression = *element_wise_part(node).first;
    std::vector<int> moved;
    for (Instruction instruction : expression.code) {
      if (instruction.op == Scalar::Input) {
        moved.push_back(slot_of(node.inputs[instruction.input]));
        continue;
      }
      for (int i = 0; i < 3; ++i) {
        instruction.operands[i] = i < operand_count(instruction.op) ? moved[instruction.operands[i]] : 0;
      }
      moved.push_back(static_cast<int>(code.size()));
      code.push_back(instruction);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) slots[node.outputs[i]] = moved[expression.results[i]];
  }
  for (const ValueId result : group.results) merged.expression.results.push_back(slots[result]);
  return merged;
}

class Fusion {
 public:
  Fusion(const Graph& graph, const FusionLimits& limits, bool keep_origins_apart)
      : graph_(graph),
        limits_(limits),
        keep_origins_apart_(keep_origins_apart),
        readers_(graph.value_count()),
        groups_(graph.node_count()),
        rewriter_(graph) {}

  Graph run() {
    for (const ValueId root : graph_.roots()) readers_[root].insert(graph_.node_count());
    for (int at = graph_.node_count() - 1; at >= 0; --at) {
      const int position = assign(at);
      for (const ValueId input : graph_.nodes()[at].inputs) readers_[input].insert(position);
    }
    for (int at = 0; at < graph_.node_count(); ++at) {
      if (element_wise_part(graph_.nodes()[at]).first == nullptr) {
        rewriter_.copy(graph_.nodes()[at]);
      } else if (!groups_[at].members.empty()) {
        write(groups_[at], graph_.nodes()[at]);
      }
    }
    return rewriter_.finish();
  }

 private:
  bool may_merge(const Node& a, const Node& b) const {
    return !keep_origins_apart_ || (a.origin.layer == b.origin.layer && a.origin.phase == b.origin.phase);
  }

  // Returns the position at which the node will run.
  int assign(int at) {
    const Node& node = graph_.nodes()[at];
    if (element_wise_part(node).first == nullptr) return at;
    if (std::holds_alternative<op::Map>(node.op) && node.outputs.size() == 1) {
      const int host = *readers_[node.outputs[0]].begin();
      if (host < graph_.node_count() && try_to_join(at, host)) return host;
    }
    groups_[at] = {{at}, {node.outputs.begin(), node.outputs.end()}};
    return at;
  }

  bool try_to_join(int at, int host) {
    const ValueId value = graph_.nodes()[at].outputs[0];
    const Shape* domain = element_wise_part(graph_.nodes()[host]).second;
    if (domain == nullptr || *domain != graph_.shape(value) || !may_merge(graph_.nodes()[at], graph_.nodes()[host]))
      return false;
    Group grown = groups_[host];
    grown.members.insert(at);
    if (readers_[value].size() > 1) grown.results.insert(value);
    const bool reduces = std::holds_alternative<op::Reduce>(graph_.nodes()[host].op);
    const Merged merged = merge(graph_, grown);
    if (std::ssize(grown.results) > (reduces ? 1 : limits_.results) || std::ssize(merged.inputs) > limits_.inputs ||
        std::ssize(merged.expression.code) > limits_.instructions) {
      return false;
    }
    groups_[host] = std::move(grown);
    return true;
  }

  // The input whose producer, a convolution or matrix product, can take the group as its epilogue; or -1.
  ValueId find_carrier(const std::vector<ValueId>& inputs, const Node& last) const {
    ValueId carrier = -1;
    for (const ValueId input : inputs) {
      Op op = graph_.producer(input).op;
      const Expression* epilogue = epilogue_of(op);
      if (epilogue != nullptr && epilogue->empty() && readers_[input].size() == 1 &&
          graph_.element_type(input) == ElementType::Float && graph_.shape(input) == graph_.shape(last.outputs[0]) &&
          may_merge(graph_.producer(input), last)) {
        carrier = std::max(carrier, input);
      }
    }
    return carrier;
  }

  void write(const Group& group, const Node& last) {
    Merged merged = merge(graph_, group);
    Op op = last.op;
    std::vector<Value> inputs;
    rewriter_.visit(last);
    if (auto* reduce = std::get_if<op::Reduce>(&op)) {
      reduce->term = merged.expression;
    } else if (const ValueId carrier = group.results.size() == 1 ? find_carrier(merged.inputs, last) : -1;
               carrier >= 0) {
      merged = merge(graph_, group, carrier);
      merged.inputs.erase(merged.inputs.begin());
      op = graph_.producer(carrier).op;
      inputs = rewriter_.visit(graph_.producer(carrier));
      // An integer product has a third input of its own.
      for (Instruction& step : merged.expression.code) step.input += step.input > 0 && inputs.size() > 2 ? 1 : 0;
      *epilogue_of(op) = merged.expression;
    } else {
      std::get<op::Map>(op).expression = merged.expression;
    }
    for (const ValueId input : merged.inputs) inputs.push_back(rewriter_[input]);
    Value output = emit(rewriter_.graph(), std::move(op), inputs);
    for (const ValueId result : group.results) {
      rewriter_.replace(result, output);
      ++output.id;
    }
  }

  const Graph& graph_;
  FusionLimits limits_;
  bool keep_origins_apart_;
  std::vector<std::set<int>> readers_;  // by value: the positions at which it is read; the node count for a root
  std::vector<Group> groups_;           // by the position of their last member
  Rewriter rewriter_;
};

}  // namespace

Graph fuse(const Graph& graph, const FusionLimits& limits, bool keep_origins_apart) {
  const Graph direct = bypass_copies(graph, limits.recomputes_norms && !keep_origins_apart);
  return Fusion(direct, limits, keep_origins_apart).run();
}

}  // namespace convlet
