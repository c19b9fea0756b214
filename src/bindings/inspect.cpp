// What a model file needs, and what one run of it would take.
#include "formats/onnx/inspect.h"

#include <emscripten/bind.h>

#include "bindings/backends.h"
#include "bindings/model_facts.h"
#include "bindings/settings.h"
#include "formats/onnx/reader.h"
#include "runtime/forward_analysis.h"

namespace convlet::bindings {
namespace {

onnx::Model read(const val& file, const val& external) {
  return onnx::read_model(vector_from_js<uint8_t>(file), files_from_js(external));
}

val inspect_file(const val& file, const val& external) {
  const onnx::Model model = read(file, external);
  const onnx::Inspection inspection = onnx::inspect(model);
  val obstacles = val::array();
  for (const onnx::Obstacle& obstacle : inspection.obstacles) {
    val item = val::object();
    item.set("node", obstacle.node);
    item.set("opType", obstacle.op_type);
    item.set("reason", obstacle.reason);
    obstacles.call<void>("push", item);
  }
  val facts = model_facts(model);
  facts.set("opset", model.opset);
  facts.set("operators", array_to_js(inspection.operators));
  facts.set("obstacles", obstacles);
  facts.set("types", array_to_js(inspection.types));
  facts.set("storedBytes", static_cast<double>(inspection.stored_bytes));
  return facts;
}

// The share of the FLOPs that the back end supports, or of the nodes if the graph has no FLOPs.
double supported_share(const Graph& graph, const Backend& backend) {
  const bool has_flops = flop_count(graph) > 0;
  double supported = 0;
  double total = 0;
  for (const Node& node : graph.nodes()) {
    const double work = has_flops ? flop_count(graph, node) : 1;
    total += work;
    if (backend.supports(graph, node)) supported += work;
  }
  return total > 0 ? supported / total : 1;
}

val estimate_run(const val& file, const val& external, const val& feeds, const val& backends) {
  onnx::Model model = read(file, external);
  model.training_state.clear();
  const ForwardAnalysis found = analyze_forward(Network(std::move(model)), feeds_from_js(feeds));
  val estimate = val::object();
  estimate.set("flops", flop_count(found.graph));
  estimate.set("workingBytes", static_cast<double>(found.working_bytes));
  estimate.set("blocked", array_to_js(found.blocked));
  val shares = val::array();
  for (const val& name : backends) {
    shares.call<void>("push", supported_share(found.graph, *make_backend(name.as<std::string>(), {})));
  }
  estimate.set("shares", shares);
  return estimate;
}

EMSCRIPTEN_BINDINGS(inspect) {
  emscripten::function("inspectFile", &inspect_file);
  emscripten::function("estimateRun", &estimate_run);
}

}  // namespace
}  // namespace convlet::bindings
