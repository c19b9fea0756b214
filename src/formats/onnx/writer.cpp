#include "formats/onnx/writer.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "formats/onnx/schema.h"
#include "formats/onnx/wire.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

using protozero::pbf_writer;

// Older versions lack training_info, and want every initializer listed as an input.
constexpr int64_t kOldestWrittenIrVersion = 8;

void write_annotations(pbf_writer& out, const Annotations& annotations) {
  for (Fields field(annotations); field.next();)
    out.add_bytes(field.number(), field.bytes().data(), field.bytes().size());
}

// protozero drops a nested message that stays empty, but an empty shape or dimension has a meaning. The parts of a
// ValueInfoProto are therefore built as strings.
std::string shape_message(const std::vector<Dimension>& shape) {
  std::string message;
  for (const Dimension& dimension : shape) {
    std::string axis = dimension.annotations;
    if (dimension.size != Dimension::kFree) {
      pbf_writer(axis).add_int64(schema::dimension::kValue, dimension.size);
    } else if (!dimension.symbol.empty()) {
      pbf_writer(axis).add_string(schema::dimension::kSymbol, dimension.symbol);
    }
    pbf_writer(message).add_message(schema::shape::kDimension, axis);
  }
  return message;
}

void write_value_info(Message& graph, int field, const ValueInfo& info) {
  pbf_writer parent = graph.fields();
  pbf_writer out(parent, field);
  out.add_string(schema::value_info::kName, info.name);
  write_annotations(out, info.annotations);
  if (info.type == ElementType::Undefined && !info.shape) return;  // which a subgraph may leave to inference
  pbf_writer type(out, schema::value_info::kType);
  write_annotations(type, info.type_annotations);
  pbf_writer tensor(type, schema::type::kTensorType);
  tensor.add_int64(schema::tensor_type::kElementType, static_cast<int>(info.type));
  if (info.shape) tensor.add_message(schema::tensor_type::kShape, shape_message(*info.shape));
}

void write_annotations(Message& message, const Annotations& annotations) {
  pbf_writer out = message.fields();
  write_annotations(out, annotations);
}

void write_tensor(Message& parent, int field, const Tensor& tensor) {
  using namespace schema::tensor;
  Message message;
  pbf_writer out = message.fields();
  for (const int size : tensor.shape) out.add_int64(kDims, size);
  out.add_int64(kDataType, static_cast<int>(tensor.type));
  out.add_string(kName, tensor.name);
  write_annotations(out, tensor.annotations);
  message.add_bytes(kRawData, tensor);
  parent.add_message(field, message);
}

void write_graph(Message& parent, int field, const Model& model);

// Returns the field that holds the value.
int write_value(Message& message, const Attribute& attribute) {
  using namespace schema::attribute;
  pbf_writer out = message.fields();
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    out.add_int64(kInt, *integer);
    return kInt;
  }
  if (const auto* number = std::get_if<float>(&attribute)) {
    out.add_float(kFloat, *number);
    return kFloat;
  }
  if (const auto* word = std::get_if<std::string>(&attribute)) {
    out.add_string(kString, *word);
    return kString;
  }
  if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
    write_tensor(message, kTensor, *tensor);
    return kTensor;
  }
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute)) {
    for (const int64_t integer : *integers) out.add_int64(kInts, integer);
    return kInts;
  }
  if (const auto* words = std::get_if<Strings>(&attribute)) {
    for (const std::string& word : *words) out.add_string(kStrings, word);
    return kStrings;
  }
  if (const auto* subgraph = std::get_if<Subgraph>(&attribute)) {
    write_graph(message, kGraph, **subgraph);
    return kGraph;
  }
  const auto* numbers = std::get_if<std::vector<float>>(&attribute);
  if (numbers == nullptr) fail("UNSUPPORTED", "A model with this kind of attribute cannot be saved.");
  for (const float number : *numbers) out.add_float(kFloats, number);
  return kFloats;
}

void write_node(Message& graph, const Node& node) {
  using namespace schema::node;
  Message message;
  pbf_writer out = message.fields();
  for (size_t i = 0; i < node.own_input_count(); ++i) out.add_string(kInput, node.inputs[i]);
  for (const std::string& name : node.outputs) out.add_string(kOutput, name);
  out.add_string(kName, node.name);
  out.add_string(kOpType, node.op_type);
  for (const auto& [name, value] : node.attributes) {
    Message attribute;
    attribute.fields().add_string(schema::attribute::kName, name);
    const int field = write_value(attribute, value);
    attribute.fields().add_int64(schema::attribute::kType, schema::attribute::type_of(field));
    message.add_message(kAttribute, attribute);
  }
  if (!node.domain.empty()) message.fields().add_string(kDomain, node.domain);
  write_annotations(message, node.annotations);
  graph.add_message(schema::graph::kNode, message);
}

void write_graph(Message& parent, int field, const Model& model) {
  using namespace schema::graph;
  Message graph;
  for (const Node& node : model.nodes) write_node(graph, node);
  graph.fields().add_string(kName, model.graph_name);
  write_annotations(graph, model.graph_annotations);
  for (const Tensor& tensor : model.initializers) write_tensor(graph, kInitializer, tensor);
  for (const ValueInfo& input : model.inputs) write_value_info(graph, kInput, input);
  for (const ValueInfo& output : model.outputs) write_value_info(graph, kOutput, output);
  parent.add_message(field, graph);
}

void write_training_state(Message& file, const Model& model) {
  Message graph;
  graph.fields().add_string(schema::graph::kName, schema::kTrainingStateGraph.data(),
                            schema::kTrainingStateGraph.size());
  for (const Tensor& tensor : model.training_state) write_tensor(graph, schema::graph::kInitializer, tensor);
  Message info;
  info.add_message(schema::training::kAlgorithm, graph);
  file.add_message(schema::model::kTrainingInfo, info);
}

}  // namespace

Message write_model(const Model& model) {
  Message file;
  pbf_writer out = file.fields();
  out.add_int64(schema::model::kIrVersion, std::max(model.ir_version, kOldestWrittenIrVersion));
  out.add_string(schema::model::kProducerName, "convlet");
  if (model.model_version != 0) out.add_int64(schema::model::kModelVersion, model.model_version);
  write_annotations(out, model.annotations);
  pbf_writer(out, schema::model::kOpsetImport).add_int64(schema::opset::kVersion, model.opset);
  for (const auto& [domain, version] : model.domains) {
    pbf_writer entry(out, schema::model::kOpsetImport);
    entry.add_string(schema::opset::kDomain, domain);
    entry.add_int64(schema::opset::kVersion, version);
  }
  for (const auto& [key, value] : model.metadata) {
    pbf_writer entry(out, schema::model::kMetadata);
    entry.add_string(schema::entry::kKey, key);
    entry.add_string(schema::entry::kValue, value);
  }
  if (!model.training_state.empty()) write_training_state(file, model);
  // The graph comes last, so that a file which is cut short anywhere cannot pass for a whole one without metadata.
  write_graph(file, schema::model::kGraph, model);
  return file;
}

}  // namespace convlet::onnx
