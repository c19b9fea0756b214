#include "formats/onnx/reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/onnx/schema.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/onnx/untie.h"
#include "formats/onnx/wire.h"
#include "formats/onnx/wiring.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

// The limit on nodes, tensors, attributes, names and sizes together. Each takes a few bytes in the file, but about a
// hundred in memory.
constexpr size_t kMaxItems = 2'000'000;
constexpr size_t kMaxNodes = 100'000;

// Names the kinds of file that are commonly mistaken for a model.
void refuse_other_formats(std::string_view file) {
  const auto refuse = [](const char* what) { fail("INVALID_MODEL", "This is not an ONNX model: ", what, "."); };
  if (file.empty()) refuse("the file is empty");
  if (file.starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer. Fetch the file with `git lfs pull`");
  if (file.starts_with("PK\x03\x04"))
    refuse("it is a zip archive, or a PyTorch or Keras file. Unpack it, or export it to ONNX");
  if (file.starts_with("\x1f\x8b")) refuse("it is compressed with gzip. Unpack it first");
  if (file.starts_with("\x89HDF")) refuse("it is an HDF5 file, as Keras writes. Export it to ONNX");
  if (file.size() >= 8 && file.substr(4, 4) == "TFL3") refuse("it is a TensorFlow Lite file. Convert it to ONNX");
  if (file.size() > 8 && file.substr(4, 5) == std::string_view("\0\0\0\0{", 5))
    refuse("it is a safetensors file, which has no graph. Try loadBackbone, or export it to ONNX");
  if (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
  file.remove_prefix(std::min(file.find_first_not_of(" \t\r\n"), file.size()));
  if (file.starts_with('<')) refuse("it is an HTML or XML page. Check that the address is that of the raw file");
  if (file.starts_with('{')) refuse("it is JSON");
}

bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

// Subgraphs are skipped, not entered, so no depth of nesting makes the reader recurse.
class ModelReader {
 public:
  explicit ModelReader(TensorReader& tensors) : tensors_(tensors) {}

  Model read(std::span<const uint8_t> bytes) {
    const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    refuse_other_formats(file);
    Model model{.ir_version = 0, .opset = 0};
    bool has_graph = false;
    bool has_opsets = false;
    for (Fields field(file); next(field);) {
      switch (field.number()) {
        case schema::model::kIrVersion:
          model.ir_version = field.integer();
          break;
        case schema::model::kModelVersion:
          model.model_version = field.integer();
          break;
        case schema::model::kMetadata:
          model.metadata.emplace(nested(field.bytes(), schema::entry::kKey),
                                 nested(field.bytes(), schema::entry::kValue));
          break;
        case schema::model::kTrainingInfo:
          read_training_state(field.bytes(), model);
          break;
        case schema::model::kOpsetImport:
          read_opset(field.bytes(), model);
          has_opsets = true;
          break;
        case schema::model::kGraph:
          read_graph(field.bytes(), model);
          has_graph = true;
          break;
        default:
          break;
      }
    }
    if (!has_graph || !has_opsets) {
      fail("INVALID_MODEL", "The file is truncated, or is not an ONNX model: it has no ",
           has_graph ? "opset." : "graph.");
    }
    model.annotations = select_fields(file, schema::model::kAnnotations);
    return model;
  }

 private:
  void count_items(size_t count) {
    items_ += count;
    if (items_ > kMaxItems) fail("LIMIT_EXCEEDED", "The model has more than ", kMaxItems, " parts.");
  }

  bool next(Fields& field) {
    count_items(1);
    return field.next();
  }

  static void read_opset(std::string_view message, Model& model) {
    if (!is_default_domain(nested(message, schema::opset::kDomain))) return;
    for (Fields field(message); field.next();) {
      if (field.number() != schema::opset::kVersion) continue;
      model.opset = static_cast<int>(std::clamp<int64_t>(field.integer(), 0, kMaxElements));
    }
  }

  void read_training_state(std::string_view message, Model& model) {
    const std::string_view graph = nested(message, schema::training::kAlgorithm);
    if (nested(graph, schema::graph::kName) != schema::kTrainingStateGraph) return;
    for (Fields field(graph); next(field);) {
      if (field.number() == schema::graph::kInitializer) model.training_state.push_back(tensors_.read(field.bytes()));
    }
  }

  void read_graph(std::string_view message, Model& model) {
    for (Fields field(message); next(field);) {
      switch (field.number()) {
        case schema::graph::kNode:
          model.nodes.push_back(read_node(field.bytes()));
          break;
        case schema::graph::kInitializer:
          model.initializers.push_back(tensors_.read(field.bytes()));
          break;
        case schema::graph::kInput:
          model.inputs.push_back(read_value_info(field.bytes()));
          break;
        case schema::graph::kOutput:
          model.outputs.push_back(read_value_info(field.bytes()));
          break;
        case schema::graph::kName:
          if (!field.bytes().empty()) model.graph_name = field.bytes();
          break;
        case schema::graph::kSparseInitializer:
          fail("UNSUPPORTED", "Sparse initializers are not supported. Export the model with dense weights.");
        default:
          break;
      }
      if (model.nodes.size() > kMaxNodes) fail("LIMIT_EXCEEDED", "The model has more than ", kMaxNodes, " nodes.");
    }
    model.graph_annotations += select_fields(message, schema::graph::kAnnotations);
  }

  Node read_node(std::string_view message) {
    Node node;
    for (Fields field(message); next(field);) {
      switch (field.number()) {
        case schema::node::kInput:
          node.inputs.emplace_back(field.bytes());
          break;
        case schema::node::kOutput:
          node.outputs.emplace_back(field.bytes());
          break;
        case schema::node::kName:
          node.name = field.bytes();
          break;
        case schema::node::kOpType:
          node.op_type = field.bytes();
          break;
        case schema::node::kDomain:
          node.domain = is_default_domain(field.bytes()) ? "" : field.bytes();
          break;
        case schema::node::kAttribute:
          node.attributes[std::string(nested(field.bytes(), schema::attribute::kName))] = read_attribute(field.bytes());
          break;
        default:
          break;
      }
    }
    node.annotations = select_fields(message, schema::node::kAnnotations);
    return node;
  }

  static void append_floats(std::string_view bytes, std::vector<float>& floats) {
    const size_t count = floats.size();
    floats.resize(count + bytes.size() / sizeof(float));
    if (!bytes.empty()) std::memcpy(floats.data() + count, bytes.data(), bytes.size());
  }

  // Writers may leave out a value that is zero or empty, so the declared type decides.
  Attribute read_attribute(std::string_view message) {
    using namespace schema::attribute;
    int64_t type = 0;
    std::vector<float> floats;
    std::vector<int64_t> integers;
    for (Fields field(message); field.next();) {
      const uint64_t number = field.number();
      if (number == kFloat || number == kFloats) append_floats(field.fixed(), floats);
      if (number == kInt || number == kInts) field.append_integers(integers, kMaxItems);
      if (number == kType) type = field.integer();
    }
    count_items(integers.size());
    switch (type) {
      case type_of(kFloat):
        return floats.empty() ? 0.0F : floats.back();
      case type_of(kInt):
        return integers.empty() ? 0 : integers.back();
      case type_of(kString):
        return std::string(nested(message, kString));
      case type_of(kTensor):
        return tensors_.read(nested(message, kTensor));
      case type_of(kFloats):
        return floats;
      case type_of(kInts):
        return integers;
      default:
        return OtherAttribute();
    }
  }

  static Dimension read_dimension(std::string_view message) {
    const Annotations annotations = select_fields(message, schema::dimension::kAnnotations);
    for (Fields field(message); field.next();) {
      // Some exporters write a free size as -1.
      if (field.number() != schema::dimension::kValue || field.integer() < 0) continue;
      if (field.integer() > kMaxElements) {
        fail("LIMIT_EXCEEDED", "An input or output has the size ", field.integer(), "; the limit is ", kMaxElements,
             ".");
      }
      return {static_cast<int>(field.integer()), {}, annotations};
    }
    return {Dimension::kFree, std::string(nested(message, schema::dimension::kSymbol)), annotations};
  }

  // What is not a tensor, such as a sequence, gets the type Undefined.
  ValueInfo read_value_info(std::string_view message) {
    ValueInfo info{std::string(nested(message, schema::value_info::kName)), ElementType::Undefined};
    const std::string_view type = nested(message, schema::value_info::kType);
    info.annotations = select_fields(message, schema::value_info::kAnnotations);
    info.type_annotations = select_fields(type, schema::type::kAnnotations);
    for (Fields field(nested(type, schema::type::kTensorType)); next(field);) {
      if (field.number() == schema::tensor_type::kElementType) info.type = element_type(field.integer());
      if (field.number() != schema::tensor_type::kShape) continue;
      info.shape.emplace();
      for (Fields axis(field.bytes()); next(axis);) {
        if (axis.number() == schema::shape::kDimension) info.shape->push_back(read_dimension(axis.bytes()));
      }
    }
    return info;
  }

  TensorReader& tensors_;
  size_t items_ = 0;
};

}  // namespace

Model read_model(std::span<const uint8_t> file, const std::map<std::string, std::vector<uint8_t>>& external) {
  TensorReader tensors(&external);
  Model model = ModelReader(tensors).read(file);
  normalize_wiring(model);
  untie_merged_weights(model);
  return model;
}

std::vector<std::string> external_files(std::span<const uint8_t> file) {
  TensorReader tensors(nullptr);
  ModelReader(tensors).read(file);
  return {tensors.locations().begin(), tensors.locations().end()};
}

}  // namespace convlet::onnx
