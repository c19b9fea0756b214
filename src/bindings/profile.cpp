// Profiles of a training step and of a forward pass.
#include <emscripten/bind.h>

#include "bindings/convert.h"
#include "runtime/inference.h"
#include "train/trainer.h"

namespace convlet::bindings {
namespace {

template <class Job>
void start_profile(Job& job) {
  job.executable().start_profile();
}

template <class Job>
val profile(Job& job) {
  const Executable& executable = job.executable();
  val nodes = val::array();
  for (const Executable::NodeProfile& node : executable.profile()) {
    val item = val::object();
    item.set("node", node.origin.layer);
    item.set("phase", static_cast<int>(node.origin.phase));
    item.set("ms", node.cost.milliseconds);
    item.set("draws", node.cost.draws);
    item.set("flops", node.flops);
    item.set("bytes", node.bytes);
    item.set("readBytes", node.read_bytes);
    nodes.call<void>("push", item);
  }
  val result = facts_to_js(executable);
  result.set("nodes", nodes);
  result.set("uploadedBytes", executable.traffic().uploaded);
  result.set("downloadedBytes", executable.traffic().downloaded);
  return result;
}

EMSCRIPTEN_BINDINGS(profile) {
  emscripten::function("startStepProfile", &start_profile<Trainer>);
  emscripten::function("stepProfile", &profile<Trainer>);
  emscripten::function("startInferenceProfile", &start_profile<Inference>);
  emscripten::function("inferenceProfile", &profile<Inference>);
}

}  // namespace
}  // namespace convlet::bindings
