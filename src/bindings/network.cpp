// A network: making, describing and saving it, and its weights.
#include <emscripten/bind.h>

#include "bindings/graph_data.h"
#include "bindings/model_facts.h"
#include "bindings/settings.h"
#include "formats/onnx/cut.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/structure.h"
#include "formats/onnx/writer.h"
#include "graph/error.h"
#include "runtime/forward_analysis.h"
#include "runtime/model_file.h"
#include "train/assemble.h"
#include "train/layer_list.h"

namespace convlet::bindings {
namespace {

// js/sources/model-files.ts refuses to open a larger one.
constexpr uint64_t kLargestModelFile = 1 << 30;

// Names come from files and users, so a Map holds them: in an object, "__proto__" would be no key.
template <class T, class Convert>
val map_to_js(const std::map<std::string, T>& entries, const Convert& convert) {
  val map = val::global("Map").new_();
  for (const auto& [key, value] : entries) map.call<void>("set", key, convert(value));
  return map;
}

template <class T>
val map_to_js(const std::map<std::string, T>& entries) {
  return map_to_js(entries, [](const T& value) { return val(value); });
}

// Gives the network a memory account, to which all that `make` allocates is charged.
template <class Make>
std::unique_ptr<Network> make_counted(const Make& make) {
  const MemoryCharge account = MemoryCharge::on_new_account();
  const MemoryScope scope(account.account());
  return std::make_unique<Network>(make());
}

std::unique_ptr<Network> assemble_network(const val& input, const val& layers, uint32_t seed) {
  return make_counted([&] { return assemble(vector_from_js<int>(input), layers_from_js(layers), seed); });
}

std::unique_ptr<Network> open_network(const val& file, const val& external, bool plain) {
  return make_counted([&] {
    // A statement of its own, so that the copy of the file is freed before the weights are converted.
    onnx::Model model = onnx::read_model(vector_from_js<uint8_t>(file), files_from_js(external));
    return open_model(std::move(model), plain);
  });
}

std::unique_ptr<Network> network_of_graph(const val& graph) {
  return make_counted([&] { return open_model(model_from_js(graph), true); });
}

val external_files(const val& file) { return array_to_js(onnx::external_files(vector_from_js<uint8_t>(file))); }

// See HeadRequest in js/engine/module.ts.
std::unique_ptr<Network> with_head(const Network& network, const val& request) {
  return make_counted([&] {
    const std::vector<std::string> tensors = strings_from_js(request["tensors"]);
    const std::vector<LayerSpec> layers = layers_from_js(request["layers"]);
    onnx::Model backbone = onnx::cut(network.snapshot(false), tensors);
    onnx::resolve_deferred_bytes(backbone);
    if (layers.empty()) return backbone;

    const Feed sample = feed_from_js(request["sample"]);
    if (request["fixesSize"].isTrue() && !backbone.inputs.empty() && backbone.inputs[0].shape) {
      std::vector<onnx::Dimension>& declared = *backbone.inputs[0].shape;
      for (size_t axis = 1; axis < declared.size(); ++axis) declared[axis] = {sample.shape.at(axis)};
    }
    const ForwardAnalysis found = analyze_forward(Network(backbone), {sample});
    if (!found.blocked.empty()) {
      fail("UNSUPPORTED", "A head cannot follow the node \"", found.blocked[0],
           "\", whose result's size may depend on the data.");
    }
    std::vector<HeadInput> inputs;
    for (std::string& name : strings_from_js(request["names"])) {
      inputs.push_back({std::move(name), found.shapes.at(tensors.at(inputs.size()))});
    }
    return assemble_head(std::move(backbone), inputs, layers, request["seed"].as<uint32_t>());
  });
}

val activation_to_js(ClosingActivation activation) {
  if (activation == ClosingActivation::None) return val::null();
  return val(activation == ClosingActivation::Sigmoid ? "sigmoid" : "softmax");
}

// Completes the inputs and outputs of model_facts().
void add_layouts(const val& facts, const Network& network) {
  const onnx::Model& model = network.model();
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const std::optional<bool> is_planar = onnx::takes_channels_first(model, model.inputs[i]);
    if (is_planar) facts["inputs"][i].set("isPlanar", *is_planar);
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    val output = facts["outputs"][i];
    output.set("isPlanar", onnx::is_channels_first(model, model.outputs[i].name));
    output.set("closingActivation", activation_to_js(closing_activation(network, model.outputs[i].name)));
  }
}

// `built` lists { name, type }.
val network_layers(const Network& network, const val& built, bool is_imported) {
  std::map<std::string, std::string> types;
  for (const val& layer : elements(built)) types[layer["name"].as<std::string>()] = layer["type"].as<std::string>();
  val list = val::array();
  for (const ListedLayer& layer : list_layers(network.model(), types, is_imported)) {
    val item = val::object();
    item.set("name", layer.name);
    item.set("type", layer.type);
    item.set("isBuilt", layer.is_built);
    item.set("nodes", array_to_js(layer.nodes));
    item.set("tensor", layer.tensor);
    list.call<void>("push", item);
  }
  return list;
}

val describe(const Network& network) {
  const onnx::Model& model = network.model();
  val parameters = val::array();
  for (const onnx::Parameter& parameter : network.parameters()) {
    val item = val::object();
    item.set("tensor", parameter.tensor);
    item.set("layer", parameter.layer);
    item.set("role", parameter.role);
    item.set("shape", array_to_js(parameter.shape));
    item.set("isStatistic", parameter.is_statistic());
    parameters.call<void>("push", item);
  }
  val constants = val::array();
  for (const onnx::StoredConstant& constant : onnx::find_constants(model, network.parameters())) {
    val item = val::object();
    item.set("tensor", constant.tensor);
    item.set("layer", constant.layer);
    item.set("shape", array_to_js(constant.shape));
    constants.call<void>("push", item);
  }
  val facts = model_facts(model);
  add_layouts(facts, network);
  facts.set("parameters", parameters);
  facts.set("constants", constants);
  facts.set("metadata", map_to_js(model.metadata));
  facts.set("opset", model.opset);
  facts.set("formatVersion", format_version(model));
  return facts;
}

val describe_forward(const Network& network, const val& feeds) {
  const ForwardAnalysis found = analyze_forward(network, feeds_from_js(feeds));
  val facts = val::object();
  facts.set("shapes", map_to_js(found.shapes, array_to_js<Shape>));
  facts.set("flops", map_to_js(found.flops));
  facts.set("blocked", array_to_js(found.blocked));
  facts.set("workingBytes", static_cast<double>(found.working_bytes));
  return facts;
}

val logits_shape_of(const Network& network, const val& feed) {
  return array_to_js(logits_shape(network, feed_from_js(feed)));
}

val receptive_field_of(const Network& network, const val& feed, int axis) {
  const ReceptiveField found = receptive_field(network, feed_from_js(feed), axis);
  val field = val::object();
  field.set("reach", found.reach);
  field.set("stride", found.stride);
  return field;
}

val frozen_border(const Network& network, const val& changing) {
  const std::vector<std::string> nodes = strings_from_js(changing);
  const auto border = onnx::frozen_border(network.model(), {nodes.begin(), nodes.end()});
  return border ? val(*border) : val::null();
}

val network_cursor(const Network& network) { return cursor_to_js(network.checkpoint().cursor); }

val weights(const Network& network, int parameter) {
  return typed_array<float>(*network.checkpoint().parameters.at(parameter).tensors[0]);
}

void set_weights(Network& network, int parameter, const val& values) {
  const MemoryScope scope(network.memory(), MemoryScope::Budget::Ignored);
  network.set_weights(parameter, vector_from_js<float>(values));
}

// `metadata` lists [key, value].
val save(const Network& network, const val& metadata, bool with_training_state) {
  const MemoryScope scope(network.memory(), MemoryScope::Budget::Ignored);
  std::map<std::string, std::string> entries;
  for (const val& entry : elements(metadata)) entries[entry[0].as<std::string>()] = entry[1].as<std::string>();
  const onnx::Model model = model_to_save(network, std::move(entries), with_training_state);
  const onnx::Message message = onnx::write_model(model);
  const uint64_t size = message.byte_count();
  if (size > kLargestModelFile) {
    fail("LIMIT_EXCEEDED", "The file would take ", (size >> 20) + 1, " MiB, and Convlet opens none over 1 GiB.",
         with_training_state ? " Pass { trainingState: false } to save the weights alone." : "");
  }
  val file = val::global("Uint8Array").new_(static_cast<size_t>(size));
  network.memory()->count_saved_file(static_cast<int64_t>(size));
  size_t written = 0;
  message.stream([&](std::span<const uint8_t> piece) {
    file.call<void>("set", emscripten::typed_memory_view(piece.size(), piece.data()), written);
    written += piece.size();
  });
  return file;
}

val memory_usage(const Network& network) {
  val usage = val::object();
  usage.set("usedBytes", static_cast<double>(network.memory()->used_bytes()));
  usage.set("peakBytes", static_cast<double>(network.memory()->peak_bytes()));
  usage.set("checkpointBytes", static_cast<double>(network.checkpoint_bytes()));
  return usage;
}

// `bytes` may be Infinity.
void set_memory_budget(Network& network, double bytes) {
  network.memory()->set_budget(static_cast<int64_t>(std::min(bytes, 0x1p62)));
}

EMSCRIPTEN_BINDINGS(network) {
  emscripten::class_<Network>("Network")
      .function("describe", &describe)
      .function("layers", &network_layers)
      .function("analyzeForward", &describe_forward)
      .function("logitsShape", &logits_shape_of)
      .function("receptiveField", &receptive_field_of)
      .function("frozenBorder", &frozen_border)
      .function("withHead", &with_head)
      .function("version", &Network::version)
      .function("cursor", &network_cursor)
      .function("weights", &weights)
      .function("setWeights", &set_weights)
      .function("keepBestWeights", &Network::keep_best_weights)
      .function("restoreBestWeights", &Network::restore_best_weights)
      .function("forgetBestWeights", &Network::forget_best_weights)
      .function("expectBestWeights", &Network::expect_best_weights)
      .function("memoryUsage", &memory_usage)
      .function("setMemoryBudget", &set_memory_budget)
      .function("save", &save);
  emscripten::function("assembleNetwork", &assemble_network);
  emscripten::function("openNetwork", &open_network);
  emscripten::function("networkOfGraph", &network_of_graph);
  emscripten::function("externalFiles", &external_files);
}

}  // namespace
}  // namespace convlet::bindings
