#include "formats/onnx/operator.h"

#include <algorithm>
#include <array>

#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr std::array kFamilies{activation_operators, arithmetic_operators, constant_operators,  convolution_operators,
                               indexing_operators,   layout_operators,     matrix_operators,    normalization_operators,
                               pooling_operators,    quantized_operators,  reduction_operators, resize_operators};

// Removes and returns the part of `list` before the first separator.
std::string_view take_word(std::string_view& list, char separator) {
  const std::string_view word = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(word.size() + 1, list.size()));
  return word;
}

std::string value_obstacle(const std::string& name, const Attribute& attribute, std::string_view choices) {
  if (const auto* tensor = std::get_if<Tensor>(&attribute); tensor != nullptr && element_size(tensor->type) == 0) {
    return text("tensors of type ", type_name(tensor->type), " are not supported");
  }
  if (std::holds_alternative<OtherAttribute>(attribute))
    return text("the attribute \"", name, "\" is of a kind that is not supported");
  if (choices.empty()) return {};
  std::string value;
  if (const auto* word = std::get_if<std::string>(&attribute)) value = *word;
  if (const auto* number = std::get_if<int64_t>(&attribute)) value = text(*number);
  std::string supported;
  while (!choices.empty()) {
    const std::string_view choice = take_word(choices, '|');
    if (choice == value) return {};
    supported += text(supported.empty() ? "" : ", ", choice);
  }
  return text(name, " \"", value, "\" is not supported, only ", supported);
}

std::string attribute_obstacle(const Operator& op, const std::string& name, const Attribute& attribute) {
  for (std::string_view rest = op.attributes; !rest.empty();) {
    std::string_view entry = take_word(rest, ' ');
    if (take_word(entry, '=') == name) return value_obstacle(name, attribute, entry);
  }
  return text("the attribute \"", name, "\" is not supported");
}

}  // namespace

Use Operator::use(size_t input) const {
  if (inputs.ends_with('+')) input = std::min(input, inputs.size() - 2);
  return input < inputs.size() ? static_cast<Use>(inputs[input]) : Use::Value;
}

std::vector<const Operator*> all_operators() {
  std::vector<const Operator*> operators;
  for (const auto family : kFamilies) {
    for (const Operator& op : family()) operators.push_back(&op);
  }
  return operators;
}

std::vector<Operator>& library_operators() {
  static std::vector<Operator> rows;
  return rows;
}

const Operator* find_operator(const Node& node) {
  if (node.op_type.find('.') != std::string::npos) return nullptr;
  const std::string name = node.domain.empty() ? node.op_type : text(node.domain, ".", node.op_type);
  for (const auto family : kFamilies) {
    for (const Operator& op : family()) {
      if (op.name == name) return &op;
    }
  }
  for (const Operator& op : library_operators()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

std::string find_obstacle(const Node& node, int opset) {
  const Operator* op = find_operator(node);
  if (op == nullptr) {
    return node.domain.empty() ? "this operator is not supported"
                               : text("this operator of the domain \"", node.domain, "\" is not supported");
  }
  if (opset < op->oldest_opset)
    return text("this operator is supported from opset ", op->oldest_opset, ", not at ", opset);
  if (!op->inputs.ends_with('+') && node.inputs.size() > op->inputs.size()) {
    return text("it has ", node.inputs.size(), " inputs, but takes at most ", op->inputs.size());
  }
  for (const auto& [name, attribute] : node.attributes) {
    if (std::string obstacle = attribute_obstacle(*op, name, attribute); !obstacle.empty()) return obstacle;
  }
  return op->obstacle != nullptr ? op->obstacle(node) : std::string();
}

}  // namespace convlet::onnx
