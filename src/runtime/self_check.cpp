#include "runtime/self_check.h"

#include <cmath>
#include <utility>

#include "backend/reference/reference_backend.h"
#include "graph/error.h"
#include "graph/random.h"
#include "passes/passes.h"

namespace convlet {

SelfCheck::SelfCheck(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {
  Graph graph;
  const auto add_input = [&](const Shape& shape, std::vector<float> values = {}) {
    const uint32_t key = derive_key(0, inputs_.size());
    while (std::ssize(values) < element_count(shape)) values.push_back(random_unit(key, values.size()) - 0.5F);
    inputs_.push_back(std::move(values));
    return input(graph, shape);
  };
  const auto add_check = [&](const char* subject, Value result, float tolerance, std::vector<float> expected = {}) {
    graph.outputs.push_back(result.id);
    checks_.push_back({subject, std::move(expected), tolerance});
  };

  // Some GPUs store or compute "float32" in half precision, which cannot hold these numbers.
  add_check("a copy in float32", add_input({2}, {2049, 70000}) * add_input({2}, {1, 1}), 0, {2049, 70000});
  add_check("3.3 squared in float32", add_input({2}, {3.3F, -3.3F}) * add_input({2}, {3.3F, -3.3F}), 1e-5F,
            {10.89F, 10.89F});

  // The reference back end gives the expected values of the rest.
  const WindowAxis axis{.size = 3, .pad = 1, .input = 5, .output = 5};
  const Value image = add_input({2, 5, 5, 5});
  const Value features = emit(graph, op::Conv{{axis, axis}}, {image, add_input({3, 3, 5, 6})});
  add_check("a convolution", features, 1e-4F);
  add_check("a convolution's gradient", emit(graph, op::ConvFilterGradient{{axis, axis}}, {image, features}), 1e-4F);
  add_check("a sum of exponentials", sum(exp(features), {3}), 1e-3F);

  // Maxima start from minus infinity, which a driver may mishandle while it gets every sum right. All these values are
  // negative, so that a zero from the padding would win.
  std::vector<float> negatives(element_count(image.shape()));
  for (int i = 0; i < std::ssize(negatives); ++i) negatives[i] = -1 - random_unit(1, i);
  const Value negative_image = add_input(image.shape(), std::move(negatives));
  const Value pooled = emit(graph, op::MaxPool{{axis, axis}, true}, {negative_image});
  add_check("a max pool", pooled, 0);
  add_check("a max pool's winners", {&graph, pooled.id + 1}, 0);
  add_check("a maximum over channels", reduce(op::Reduction::Max, negative_image, {3}), 0);
  add_check("a maximum over pixels", reduce(op::Reduction::Max, negative_image, {0, 1, 2}), 0);

  graph = fuse(graph, backend_->fusion_limits());
  for (const std::vector<float>& values : inputs_) input_data_.push_back(std::as_bytes(std::span(values)));
  const auto reference_backend = reference::make_backend();
  Executable reference_program(graph, *reference_backend, *reference_backend, {});
  Executable::Run reference_run = reference_program.make_run();
  reference_program.start(reference_run, input_data_);
  for (int i = 0; i < std::ssize(checks_); ++i) {
    const std::span<const float> expected = reference_program.output(reference_run, i);
    if (checks_[i].expected.empty()) checks_[i].expected.assign(expected.begin(), expected.end());
  }

  executable_ = std::make_unique<Executable>(graph, *backend_, *backend_, std::span<Buffer* const>());
  run_ = executable_->make_run();
}

bool SelfCheck::poll() {
  if (!started_) {
    if (!executable_->ready()) return false;
    executable_->start(run_, input_data_);
    started_ = true;
  }
  if (!executable_->poll(run_)) return false;
  compare();
  return true;
}

void SelfCheck::compare() {
  for (int i = 0; i < std::ssize(checks_); ++i) {
    const auto& [subject, expected, tolerance] = checks_[i];
    const std::span<const float> actual = executable_->output(run_, i);
    for (size_t at = 0; at < expected.size(); ++at) {
      if (std::abs(actual[at] - expected[at]) <= tolerance) continue;
      problem_ = text("it gave ", actual[at], " in place of ", expected[at], " for ", subject);
      return;
    }
  }
}

}  // namespace convlet
