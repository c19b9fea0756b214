// Training and evaluation.
#include "train/trainer.h"

#include <emscripten/bind.h>

#include <type_traits>
#include <utility>

#include "bindings/settings.h"
#include "train/sampling.h"

namespace convlet::bindings {
namespace {

// See SampleSource in js/engine/module.ts.
class JsSampleSource final : public SampleSource {
 public:
  explicit JsSampleSource(val source) : source_(std::move(source)) {}

  int count() const override { return source_["count"].as<int>(); }

  void read_input(int index, std::span<const int> samples, std::span<uint8_t> into) override {
    source_.call<void>("readInput", index, view(samples), view(into));
  }

  void read_target(int index, std::span<const int> samples, std::span<float> into) override {
    source_.call<void>("readTarget", index, view(samples), view(into));
  }

 private:
  template <class T>
  static emscripten::memory_view<std::remove_const_t<T>> view(std::span<T> values) {
    return emscripten::typed_memory_view(values.size(), values.data());
  }

  val source_;
};

std::unique_ptr<Trainer> make_trainer(Session& session, const val& settings) {
  const MemoryScope scope(session.network().memory(), MemoryScope::Budget::Ignored);
  return std::make_unique<Trainer>(session, trainer_settings_from_js(settings));
}

void set_data(Trainer& trainer, const val& source, double first) {
  trainer.set_data(std::make_unique<JsSampleSource>(source), static_cast<int64_t>(first));
}

val take_losses(Trainer& trainer) { return typed_array<float>(trainer.take_losses()); }
val trainer_cursor(Trainer& trainer) { return cursor_to_js(trainer.cursor()); }
val confusion(const Trainer& trainer, int loss) { return typed_array<double>(trainer.metrics().confusion(loss)); }
val trainer_facts(Trainer& trainer) { return facts_to_js(trainer.executable()); }

val holdout(const val& classes, double share, uint32_t seed) {
  return typed_array<int>(stratified_holdout(vector_from_js<int>(classes), share, seed));
}

EMSCRIPTEN_BINDINGS(trainer) {
  const emscripten::class_<EvaluationProgress> progress("EvaluationProgress");
  emscripten::class_<Trainer>("Trainer")
      .constructor(&make_trainer)
      .function("setData", &set_data)
      .function("remaining", &Trainer::remaining)
      .function("ready", &Trainer::ready)
      .function("submit", &Trainer::submit)
      .function("collect", &Trainer::collect)
      .function("inFlight", &Trainer::in_flight)
      .function("takeLosses", &take_losses)
      .function("cursor", &trainer_cursor)
      .function("endEpoch", &Trainer::end_epoch)
      .function("learningRate", &Trainer::learning_rate)
      .function("progress", &Trainer::progress)
      .function("resume", &Trainer::resume)
      .function("confusion", &confusion)
      .function("facts", &trainer_facts);
  emscripten::function("stratifiedHoldout", &holdout);
}

}  // namespace
}  // namespace convlet::bindings
