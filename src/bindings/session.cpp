// A network on a back end, inference there, and the back end's self-check.
#include "runtime/session.h"

#include <emscripten/bind.h>

#include "bindings/backends.h"
#include "bindings/operator_library.h"
#include "bindings/settings.h"
#include "graph/error.h"
#include "runtime/rehearsal.h"
#include "runtime/self_check.h"

namespace convlet::bindings {
namespace {

std::unique_ptr<Session> open_session(Network& network, const std::string& backend, const val& js_options) {
  const MemoryScope scope(network.memory(), MemoryScope::Budget::Ignored);
  const BackendOptions options = backend_options_from_js(js_options);
  std::unique_ptr<Backend> main = make_backend(backend, options);
  return std::make_unique<Session>(network, std::move(main),
                                   backend == "wasm" ? nullptr : make_backend("wasm", options));
}

void debug(Session& session, const val& log) {
  session.debug([log](const std::string& line) { log(line); });
}

val session_cursor(Session& session) { return cursor_to_js(session.cursor()); }

double variable_bytes(const Session& session) { return static_cast<double>(session.variable_bytes()); }

double held_working_bytes(const Session& session) { return static_cast<double>(session.held_working_bytes()); }

val sketch_of(Session& session, int variable) { return typed_array<double>(sketch(session, variable)); }

std::unique_ptr<Inference> make_inference(Session& session, const val& request) {
  const MemoryScope scope(session.network().memory());
  return std::make_unique<Inference>(session, request_from_js(request));
}

bool inference_ready(Inference& inference) { return inference.executable().ready(); }

val inference_facts(Inference& inference) { return facts_to_js(inference.executable()); }

// Each array has the type that its feed states.
void start(Inference& inference, const val& inputs) {
  const MemoryScope scope(inference.executable().memory());
  int index = 0;
  for (const val& data : elements(inputs)) {
    const std::span<std::byte> target = inference.input(index++);
    expect(data["byteLength"].as<size_t>() == target.size(), "an input has the size and type of its feed");
    copy_from_js<uint8_t>(bytes_of(data), {reinterpret_cast<uint8_t*>(target.data()), target.size()});
  }
  inference.start();
}

val results(const Inference& inference) {
  val tensors = val::array();
  for (int i = 0; i < inference.result_count(); ++i) {
    tensors.call<void>("push", tensor_to_js(inference.result_type(i), inference.result(i)));
  }
  return tensors;
}

std::unique_ptr<SelfCheck> make_self_check(const std::string& backend, const val& options) {
  return std::make_unique<SelfCheck>(make_backend(backend, backend_options_from_js(options)));
}

EMSCRIPTEN_BINDINGS(session) {
  emscripten::class_<Session>("Session")
      .constructor(&open_session)
      .function("debug", &debug)
      .function("cursor", &session_cursor)
      .function("resetOptimizer", &Session::reset_optimizer)
      .function("isStale", &Session::is_stale)
      .function("reload", &Session::reload)
      .function("beginCommit", &Session::begin_commit)
      .function("pollCommit", &Session::poll_commit)
      .function("pollRead", &Session::poll_read)
      .function("varyWeights", &vary_weights)
      .function("seedMoments", &seed_moments)
      .function("sketch", &sketch_of)
      .function("releaseWorkingMemory", &Session::release_working_memory)
      .function("heldWorkingBytes", &held_working_bytes)
      .function("variableBytes", &variable_bytes);
  emscripten::class_<Inference>("Inference")
      .constructor(&make_inference)
      .function("ready", &inference_ready)
      .function("facts", &inference_facts)
      .function("stageEnd", &stage_end_to_js)
      .function("start", &start)
      .function("poll", &Inference::poll)
      .function("results", &results);
  emscripten::class_<SelfCheck>("SelfCheck")
      .constructor(&make_self_check)
      .function("poll", &SelfCheck::poll)
      .function("problem", &SelfCheck::problem);
}

}  // namespace
}  // namespace convlet::bindings
