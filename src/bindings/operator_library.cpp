#include "bindings/operator_library.h"

#include <emscripten/bind.h>

#include "bindings/graph_data.h"
#include "bindings/model_facts.h"
#include "formats/onnx/composer.h"

namespace convlet::bindings {
namespace {

struct Library {
  val lower = val::undefined();
  onnx::Strings texts;  // which the rows point into
};

Library& library() {
  static Library loaded;
  return loaded;
}

val object_with(const char* key, const val& value) {
  val object = val::object();
  object.set(key, value);
  return object;
}

// The inverse of attribute_from_js, but a subgraph is only described.
val attribute_to_js(const onnx::Attribute& attribute) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) return val(static_cast<double>(*integer));
  if (const auto* word = std::get_if<std::string>(&attribute)) return val(*word);
  if (const auto* number = std::get_if<float>(&attribute)) return object_with("float", val(double{*number}));
  if (const auto* numbers = std::get_if<std::vector<float>>(&attribute))
    return object_with("floats", typed_array<float>(*numbers));
  if (const auto* words = std::get_if<onnx::Strings>(&attribute)) return object_with("strings", array_to_js(*words));
  if (const auto* integers = std::get_if<onnx::Integers>(&attribute)) {
    return val::global("Array").call<val>("from", typed_array<int64_t>(*integers), val::global("Number"));
  }
  const auto* subgraph = std::get_if<onnx::Subgraph>(&attribute);
  if (subgraph == nullptr) return val::object();
  val facts = model_facts(**subgraph);
  facts.set("captures", array_to_js((*subgraph)->captures));
  return object_with("subgraph", facts);
}

val node_to_js(const onnx::Node& node) {
  const onnx::Operator& op = *onnx::find_operator(node);
  val attributes = val::object();
  for (const auto& [name, attribute] : node.attributes) attributes.set(name, attribute_to_js(attribute));
  val item = object_with("attributes", attributes);
  item.set("name", node.name);
  item.set("operator", std::string(op.name));
  item.set("uses", std::string(op.inputs));
  item.set("inputs", array_to_js(std::span(node.inputs).first(node.own_input_count())));
  item.set("outputs", array_to_js(node.outputs));
  return item;
}

val operand_to_js(const onnx::Operand& operand) {
  val item = object_with("isKnown", val(operand.known != nullptr));
  item.set("type", static_cast<int>(onnx::computed_type(operand.type)));
  return item;
}

// The library catches nothing that the engine throws. It returns its own refusals, and the engine throws them.
void lower_with_library(onnx::NodeContext& node) {
  for (const auto& [name, attribute] : node.source().attributes) node.dismiss(name.c_str());  // its row lists them
  onnx::Composer composer(node);
  const val result = library().lower(node_to_js(node.source()), node.opset,
                                     val(&composer, emscripten::allow_raw_pointers()), node.is_first_composed);
  if (const val subject = result["needs"]; subject.isString()) onnx::throw_needs_values(subject.as<std::string>());
  if (const val code = result["code"]; code.isString())
    throw Error(code.as<std::string>(), result["message"].as<std::string>());
  for (const std::string& name : strings_from_js(result))
    node.output(name.empty() ? onnx::Operand() : composer.operand(name));
}

// `rows` has the name, the inputs and the attributes of one operator after another.
void add_operators(const val& rows, const val& lower) {
  library().lower = lower;
  const onnx::Strings& texts = library().texts = strings_from_js(rows);
  onnx::library_operators().clear();
  for (size_t i = 0; i < texts.size(); i += 3) {
    onnx::library_operators().push_back({texts[i], lower_with_library, texts[i + 1], texts[i + 2], nullptr, 1, true});
  }
}

// Strings come as `val`: Embind would leak its copy of one if the call failed.
void compose_node(onnx::Composer& composer, const val& node) {
  composer.add(node_from_js(node, onnx::kNewestOpset, 0));
}

void compose_subgraph(onnx::Composer& composer, const val& attribute, const val& inputs, const val& outputs) {
  composer.add_subgraph(attribute.as<std::string>(), strings_from_js(inputs), strings_from_js(outputs));
}

val describe_operand(onnx::Composer& composer, const val& name) {
  const onnx::Operand& operand = composer.operand(name.as<std::string>());
  val item = operand_to_js(operand);
  item.set("shape", array_to_js(operand.shape()));
  return item;
}

val read_operand(onnx::Composer& composer, const val& name) {
  const onnx::Tensor& tensor = *composer.operand(name.as<std::string>()).known;
  return is_floating(tensor.type) ? typed_array<float>(tensor.floats()) : typed_array<int64_t>(tensor.integers());
}

EMSCRIPTEN_BINDINGS(operator_library) {
  emscripten::class_<onnx::Composer>("Composer")
      .function("addNode", &compose_node)
      .function("addSubgraph", &compose_subgraph)
      .function("describe", &describe_operand)
      .function("read", &read_operand);
  emscripten::function("addOperators", &add_operators);
}

}  // namespace

val stage_end_to_js(const Inference& inference) {
  const StageEnd& end = inference.stage_end();
  val blocked = val::array();
  for (const onnx::Node* node : end.blocked) blocked.call<void>("push", node_to_js(*node));
  val carried = val::array();
  for (size_t i = 0; i < end.carried.size(); ++i) {
    val item = operand_to_js(inference.carried()[i]);
    item.set("name", end.carried[i]);
    carried.call<void>("push", item);
  }
  val result = object_with("blocked", blocked);
  result.set("carried", carried);
  return result;
}

}  // namespace convlet::bindings
