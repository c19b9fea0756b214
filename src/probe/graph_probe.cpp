// Runs a graph of primitives that is described in JavaScript, so that tests reach every kernel and pass.
// tests/support/graph.js writes the descriptions.
#include <emscripten/bind.h>

#include <algorithm>
#include <optional>

#include "backend/reference/kernels.h"
#include "bindings/backends.h"
#include "bindings/convert.h"
#include "graph/error.h"
#include "graph/op_name.h"
#include "graph/quantization.h"
#include "passes/passes.h"
#include "probe/choices.h"
#include "runtime/executable.h"

namespace convlet::bindings {
namespace {

SharedBytes shared_bytes(const val& array) {
  return std::make_shared<const std::vector<uint8_t>>(vector_from_js<uint8_t>(bytes_of(array)));
}

WindowAxis window_axis(const val& axis) {
  const auto n = vector_from_js<int>(axis);
  return {n[0], n[1], n[2], n[3], n[4], n[5]};
}

Value add_node(Graph& graph, const val& node, const std::vector<Value>& in) {
  const auto name = node["op"].as<std::string>();
  const auto integer = [&](const char* key) { return node[key].as<int>(); };
  const auto integers = [&](const char* key) { return vector_from_js<int>(node[key]); };
  const auto flag = [&](const char* key) { return node[key].isTrue(); };
  const auto window = [&] { return Window{window_axis(node["window"][0]), window_axis(node["window"][1])}; };
  const auto type = [&] { return static_cast<ElementType>(integer("type")); };
  const auto add = [&](Op op) { return emit(graph, std::move(op), in); };

  if (name == "input") return input(graph, integers("shape"), type());
  if (name == "constant") return add(op::Constant{integers("shape"), shared_bytes(node["values"]), type()});
  if (name == "cast") return cast(in[0], type());
  if (name == "quantize") return quantize(in[0], in[1], in[2]);
  if (name == "variable") return variable(graph, integers("shape"), integer("index"));
  if (name == "apply") return apply(static_cast<Scalar>(integer("scalar")), {in.begin(), in.end()});
  if (name == "broadcast") return broadcast(in[0], integers("shape"));
  if (name == "conv") return add(op::Conv{window(), integer("groups")});
  if (name == "convInputGradient") return add(op::ConvInputGradient{window(), integer("groups")});
  if (name == "convFilterGradient") return add(op::ConvFilterGradient{window(), integer("groups")});
  if (name == "matMul") return matmul(in[0], in[1], flag("transposeA"), flag("transposeB"));
  if (name == "maxPool") return add(op::MaxPool{window(), flag("winners")});
  if (name == "winners") return {&graph, in[0].id + 1};
  if (name == "maxPoolGradient") return add(op::MaxPoolGradient{window()});
  if (name == "sum") return sum(in[0], integers("axes"));
  if (name == "max") return reduce(op::Reduction::Max, in[0], integers("axes"));
  if (name == "resample") {
    return resample(in[0], integer("axis"),
                    {integers("starts"), integers("sources"), vector_from_js<float>(node["weights"])});
  }
  if (name == "slice") return slice(in[0], integer("axis"), integer("start"), integer("count"), integer("step"));
  if (name == "concat") return concat(in, integer("axis"));
  if (name == "reshape") return reshape(in[0], integers("shape"));
  if (name == "transpose") return transpose(in[0], integers("permutation"));
  if (name == "gather") return add(op::Gather{integer("axis")});
  if (name == "topK") return add(op::TopK{integer("count"), flag("smallest")});
  if (name == "scatter") return add(op::Scatter{integer("axis"), static_cast<Scalar>(integer("scalar"))});
  expect(name == "random", "a probe names only primitives");
  return add(op::Random{integers("shape"), node["stream"].as<uint32_t>()});
}

Graph build_graph(const val& description) {
  Graph graph;
  std::vector<Value> values;
  for (const val& node : elements(description["nodes"])) {
    std::vector<Value> inputs;
    for (const int input : vector_from_js<int>(node["inputs"])) inputs.push_back(values.at(input));
    values.push_back(add_node(graph, node, inputs));
  }
  for (const int output : vector_from_js<int>(description["outputs"])) graph.outputs.push_back(values.at(output).id);
  for (const val& update : elements(description["updates"])) {
    graph.updates.push_back({update[0].as<int>(), values.at(update[1].as<int>()).id});
  }
  return graph;
}

// Appends the gradients of the first output's sum with respect to the inputs at these positions.
Graph with_gradients(const Graph& forward, const std::vector<int>& positions) {
  if (positions.empty()) return forward;
  Graph graph = prepare_pools(forward);
  const std::vector<ValueId> sources = permuted(graph.inputs, positions);
  const std::vector<Value> gradients = differentiate(graph, graph.outputs[0], sources);
  for (size_t i = 0; i < sources.size(); ++i) {
    graph.outputs.push_back((gradients[i] ? gradients[i] : filled(graph, Shape(graph.shape(sources[i])), 0)).id);
  }
  return graph;
}

BackendOptions test_options_from_js(const val& options) {
  const auto limit = [&](const char* name) { return options[name].isNumber() ? options[name].as<int>() : 0; };
  BackendOptions settings = backend_options_from_js(options);
  settings.max_texture_size = limit("maxTextureSize");
  settings.max_draw_buffers = limit("maxDrawBuffers");
  settings.poison = options["poison"].isTrue();
  return settings;
}

class GraphProbe {
 public:
  GraphProbe(const val& description, const val& options) : graph_(build_graph(description)) {
    const BackendOptions settings = test_options_from_js(options);
    const probe::ChoiceRecorder recorder(choices_);
    main_ = make_backend(options["backend"].as<std::string>(), settings);
    fallback_ = make_backend("wasm", settings);
    std::vector<Buffer*> buffers;
    for (const val& initial : elements(description["variables"])) {
      buffers.push_back(variables_.emplace_back(main_->allocate(vector_from_js<int>(initial["shape"]))).get());
      buffers.back()->write(shared_bytes(initial["data"]).bytes());
    }
    const bool optimises = !options["passes"].isFalse();
    if (optimises) graph_ = simplify(graph_, reference::evaluate, main_->multiplies_integers());
    graph_ = with_gradients(graph_, vector_from_js<int>(description["gradients"]));
    if (optimises) graph_ = fuse(graph_, stricter(main_->fusion_limits(), fallback_->fusion_limits()));
    executable_ = std::make_unique<Executable>(graph_, *main_, *fallback_, buffers);
    run_ = executable_->make_run();
  }

  bool ready() { return executable_->ready(); }

  void start(const val& inputs) {
    inputs_.clear();
    std::vector<Bytes> data;
    for (size_t i = 0; i < graph_.inputs.size(); ++i)
      data.push_back(inputs_.emplace_back(shared_bytes(inputs[i])).bytes());
    executable_->start(run_, data);
  }

  bool poll() { return executable_->poll(run_); }

  void release() { main_->release_working_memory(); }

  val outputs() const {
    val tensors = val::array();
    for (int i = 0; i < static_cast<int>(graph_.outputs.size()); ++i) {
      tensors.call<void>("push", tensor_to_js(executable_->output_type(i), executable_->output_bytes(run_, i)));
    }
    return tensors;
  }

  val describe() const {
    val ops = val::array();
    for (const Node& node : graph_.nodes()) {
      if (!is_source(node.op)) ops.call<void>("push", std::string(op_name(node.op)));
    }
    val facts = facts_to_js(*executable_);
    facts.set("ops", ops);
    facts.set("choices", array_to_js(choices_));
    facts.set("peakLiveBytes", static_cast<double>(plan_memory(graph_).peak_live_bytes));
    return facts;
  }

 private:
  std::vector<std::string> choices_;
  std::unique_ptr<Backend> main_;
  std::unique_ptr<Backend> fallback_;
  std::vector<std::unique_ptr<Buffer>> variables_;
  Graph graph_;
  std::unique_ptr<Executable> executable_;
  Executable::Run run_;
  std::vector<SharedBytes> inputs_;
};

EMSCRIPTEN_BINDINGS(graph_probe) {
  emscripten::class_<GraphProbe>("GraphProbe")
      .constructor<const val&, const val&>()
      .function("ready", &GraphProbe::ready)
      .function("start", &GraphProbe::start)
      .function("poll", &GraphProbe::poll)
      .function("release", &GraphProbe::release)
      .function("outputs", &GraphProbe::outputs)
      .function("describe", &GraphProbe::describe);
}

}  // namespace
}  // namespace convlet::bindings
