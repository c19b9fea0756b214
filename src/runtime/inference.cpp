#include "runtime/inference.h"

#include <cmath>

#include "backend/reference/kernels.h"
#include "passes/passes.h"
#include "runtime/forward.h"

namespace convlet {
namespace {

Value probabilities(const Logits& found, bool as_tags) {
  const Value logits = found.value;
  const bool are_apart = as_tags || found.activation == ClosingActivation::Sigmoid || logits.size(-1) == 1;
  return are_apart ? sigmoid(logits) : softmax(logits, logits.rank() - 1);
}

int add_output(Value value) {
  if (!value) return -1;
  value.graph->outputs.push_back(value.id);
  return static_cast<int>(value.graph->outputs.size()) - 1;
}

}  // namespace

Inference::Inference(Session& session, const InferenceRequest& request) {
  Graph graph;
  Forward forward(graph, session.network(), request.feeds, [&](int parameter) {
    return request.live || session.is_debugging() ? session.variable(graph, parameter)
                                                  : session.constant(graph, parameter);
  });

  if (request.wanted.empty() || request.with_probabilities) {
    const Value result = probabilities(forward.logits(session.network().model().outputs.at(0).name), request.as_tags);
    results_.push_back({.shape = result.shape(), .output = add_output(result)});
  }
  std::vector<std::string> names;
  names.reserve(request.wanted.size());
  for (const Wanted& wanted : request.wanted) {
    if (wanted.parameter < 0) names.push_back(wanted.tensor);
  }
  const auto& tensors = forward.tensors(names);
  for (const Wanted& wanted : request.wanted) {
    if (wanted.parameter >= 0) {
      const Value value = forward.parameter(wanted.parameter);
      results_.push_back({.shape = value.shape(), .output = add_output(value)});
      continue;
    }
    onnx::Operand operand = tensors.at(wanted.tensor);
    if (onnx::is_floating(operand.type)) operand.known = nullptr;
    if (operand.known) {
      results_.push_back({operand.type, operand.shape(), operand.known});
      continue;
    }
    if (wanted.to_channels_last && operand.value.rank() == 4) operand.value = transpose(operand.value, {0, 2, 3, 1});
    results_.push_back({operand.type, operand.shape(), nullptr, add_output(operand.value), add_output(operand.high)});
  }

  for (const ValueId input : graph.inputs) staging_.push_back({element_count(graph.shape(input))});
  inputs_.resize(staging_.size());
  executable_ = session.compile(fuse(simplify(graph, reference::evaluate), session.is_debugging()));
  run_ = executable_->make_run();
}

std::span<float> Inference::floats(int input) {
  staging_[input].floats.resize(staging_[input].size);
  return staging_[input].floats;
}

std::span<uint8_t> Inference::bytes(int input) {
  staging_[input].bytes.resize(staging_[input].size);
  return staging_[input].bytes;
}

void Inference::start() {
  for (size_t i = 0; i < staging_.size(); ++i) inputs_[i] = {staging_[i].floats, staging_[i].bytes};
  executable_->start(run_, inputs_);
}

std::vector<int64_t> Inference::integers_of(const Result& result) const {
  if (result.known) return result.known->integers();
  const auto whole = [](float value) { return std::abs(value) < 0x1p62F ? static_cast<int64_t>(value) : 0; };
  std::vector<int64_t> integers;
  for (const float value : floats_of(result)) integers.push_back(whole(value));
  if (result.high >= 0) {
    const std::span<const float> high = executable_->output(run_, result.high);
    for (size_t i = 0; i < integers.size(); ++i) integers[i] += whole(high[i]) * onnx::Operand::kHighUnit;
  }
  return integers;
}

}  // namespace convlet
