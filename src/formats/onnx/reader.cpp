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
constexpr size_t kBytesPerItem = 128;
constexpr size_t kMaxNodes = 100'000;  // with those of subgraphs, and with a function's once for each call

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

std::string function_key(std::string_view domain, std::string_view name, std::string_view overload) {
  return text(is_default_domain(domain) ? "" : domain, ":", name, ":", overload);
}

// A call whose function is being read in its place.
struct Call {
  Node node;
  std::string suffix;                          // sets the function's own tensors apart from all others
  std::map<std::string, std::string> tensors;  // the caller's names for the function's inputs and outputs
  size_t attribute_bytes = 0;                  // the most that one of the node's attributes takes in the file
};

class ModelReader {
 public:
  explicit ModelReader(TensorReader& tensors) : tensors_(tensors) {}

  Model read(std::span<const uint8_t> bytes) {
    const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    refuse_other_formats(file);
    Model model{.ir_version = 0, .opset = 0};
    std::vector<std::string_view> graphs;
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
          read_opset(field.bytes(), model, true);
          has_opsets = true;
          break;
        case schema::model::kGraph:
          graphs.push_back(field.bytes());
          break;
        case schema::model::kFunction:
          add_function(field.bytes(), model);
          break;
        default:
          break;
      }
    }
    if (graphs.empty() || !has_opsets) {
      fail("INVALID_MODEL", "The file is truncated, or is not an ONNX model: it has no ",
           graphs.empty() ? "graph." : "opset.");
    }
    opset_ = model.opset;
    for (const std::string_view graph : graphs) read_graph(graph, model);
    model.annotations = select_fields(file, schema::model::kAnnotations);
    return model;
  }

 private:
  void count_items(size_t count) {
    items_ += count;
    if (items_ > kMaxItems) fail("LIMIT_EXCEEDED", "The model has more than ", kMaxItems, " parts.");
  }

  // For what a function repeats at each call.
  void count_bytes(size_t count) { count_items(count / kBytesPerItem); }

  bool next(Fields& field) {
    count_items(1);
    return field.next();
  }

  static void read_opset(std::string_view message, Model& model, bool replaces) {
    const std::string_view domain = nested(message, schema::opset::kDomain);
    int& version = is_default_domain(domain) ? model.opset : model.domains[std::string(domain)];
    for (Fields field(message); field.next();) {
      if (field.number() != schema::opset::kVersion || (version != 0 && !replaces)) continue;
      version = static_cast<int>(std::clamp<int64_t>(field.integer(), 0, kMaxElements));
    }
  }

  // ONNX demands that a function's operators mean the same in its own opsets as in the model's.
  void add_function(std::string_view message, Model& model) {
    using namespace schema::function;
    function_positions_[function_key(nested(message, kDomain), nested(message, kName), nested(message, kOverload))] =
        static_cast<int>(functions_.size());
    functions_.push_back(message);
    for (Fields field(message); next(field);) {
      if (field.number() == kOpsetImport) read_opset(field.bytes(), model, false);
    }
  }

  // A tensor's name in the model, from its name in the function that is being read.
  std::string renamed(std::string_view name) {
    if (call_ == nullptr || name.empty()) return std::string(name);
    const auto bound = call_->tensors.find(std::string(name));
    if (bound == call_->tensors.end()) return text(name, call_->suffix);
    count_bytes(bound->second.size());
    return bound->second;
  }

  void inline_function(std::string_view function, Call call, std::vector<Node>& nodes) {
    using namespace schema::function;
    check_nesting(++depth_);
    count_bytes(function.size());
    const Node& node = call.node;
    size_t inputs = 0;
    for (Fields field(function); next(field);) {
      if (field.number() == kInput) {
        call.tensors[std::string(field.bytes())] = inputs < node.inputs.size() ? node.inputs[inputs] : "";
        ++inputs;
      } else if (field.number() == kDefaultAttribute) {
        const std::string name(nested(field.bytes(), schema::attribute::kName));
        if (!node.attributes.contains(name)) call.node.attributes[name] = read_attribute(field.bytes());
        call.attribute_bytes += field.bytes().size();
      }
    }
    if (inputs < node.inputs.size())
      fail("INVALID_MODEL", "The function \"", node.op_type, "\" is given too many inputs.");
    const Call* const caller = std::exchange(call_, &call);
    size_t outputs = 0;
    for (Fields field(function); field.next() && outputs < node.outputs.size();) {
      if (field.number() != kOutput || node.outputs[outputs++].empty()) continue;
      const std::string& name = node.outputs[outputs - 1];
      // An output may be an input, or another output.
      const auto [bound, is_new] = call.tensors.emplace(field.bytes(), std::string_view(name));
      if (!is_new) nodes.push_back({"", "Identity", {bound->second}, {name}});
    }
    for (Fields field(function); field.next();) {
      if (field.number() == kNode) read_node(field.bytes(), nodes);
    }
    call_ = caller;
    --depth_;
  }

  Subgraph read_subgraph(std::string_view message) {
    check_nesting(++depth_);
    const auto subgraph = std::make_shared<Model>(Model{.opset = opset_});
    read_graph(message, *subgraph);
    normalize_wiring(*subgraph, true);
    --depth_;
    return subgraph;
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
          read_node(field.bytes(), model.nodes);
          break;
        case schema::graph::kInitializer:
          model.initializers.push_back(tensors_.read(field.bytes()));
          model.initializers.back().name = renamed(model.initializers.back().name);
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
    }
    // These name tensors, which in a function have been renamed.
    if (call_ == nullptr) model.graph_annotations += select_fields(message, schema::graph::kAnnotations);
  }

  void read_node(std::string_view message, std::vector<Node>& nodes) {
    if (++node_count_ > kMaxNodes) fail("LIMIT_EXCEEDED", "The model has more than ", kMaxNodes, " nodes.");
    Node node;
    for (Fields field(message); next(field);) {
      switch (field.number()) {
        case schema::node::kInput:
          node.inputs.push_back(renamed(field.bytes()));
          break;
        case schema::node::kOutput:
          node.outputs.push_back(renamed(field.bytes()));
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
          add_attribute(field.bytes(), node);
          break;
        default:
          break;
      }
    }
    node.annotations = select_fields(message, schema::node::kAnnotations);
    if (call_ != nullptr && !call_->node.name.empty() && !node.name.empty()) {
      node.name = text(call_->node.name, "/", node.name);
      count_bytes(node.name.size());
    }
    const auto function =
        function_positions_.find(function_key(node.domain, node.op_type, nested(message, schema::node::kOverload)));
    if (function == function_positions_.end()) return nodes.push_back(std::move(node));
    const size_t attribute_bytes = message.size() + (call_ != nullptr ? call_->attribute_bytes : 0);
    inline_function(functions_[function->second], {std::move(node), text("#", node_count_), {}, attribute_bytes},
                    nodes);
  }

  // In a function, an attribute may stand for one of the call's, and is left out if the call has none.
  void add_attribute(std::string_view message, Node& node) {
    const std::string name(nested(message, schema::attribute::kName));
    const std::string reference(nested(message, schema::attribute::kReference));
    if (reference.empty()) {
      node.attributes[name] = read_attribute(message);
    } else if (call_ == nullptr) {
      node.attributes[name] = OtherAttribute();
    } else if (const auto given = call_->node.attributes.find(reference); given != call_->node.attributes.end()) {
      count_bytes(8 * call_->attribute_bytes);
      // The nodes of a graph that is handed on would escape the limits.
      node.attributes[name] = std::holds_alternative<Subgraph>(given->second) ? Attribute() : given->second;
    }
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
    Strings strings;
    for (Fields field(message); field.next();) {
      const uint64_t number = field.number();
      if (number == kFloat || number == kFloats) append_floats(field.fixed(), floats);
      if (number == kInt || number == kInts) field.append_integers(integers, kMaxItems);
      if (number == kStrings && strings.size() <= kMaxItems) strings.emplace_back(field.bytes());
      if (number == kType) type = field.integer();
    }
    count_items(integers.size() + strings.size());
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
      case type_of(kStrings):
        return strings;
      case type_of(kGraph):
        return read_subgraph(nested(message, kGraph));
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
    ValueInfo info{renamed(nested(message, schema::value_info::kName)), ElementType::Undefined};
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
  size_t node_count_ = 0;
  int opset_ = 0;
  int depth_ = 0;
  std::vector<std::string_view> functions_;
  std::map<std::string, int> function_positions_;  // by function_key
  const Call* call_ = nullptr;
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
