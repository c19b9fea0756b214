#include "runtime/inference.h"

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

// Results leave the engine in one of the package's four kinds of array.
ElementType exposed_type(ElementType type) {
  if (type == ElementType::Uint32) return ElementType::Int64;
  const bool is_narrow = type == ElementType::Int8 || type == ElementType::Int16 || type == ElementType::Uint16;
  return is_narrow ? ElementType::Int32 : type;
}

void add_result(Value value) { value.graph->outputs.push_back(cast(value, exposed_type(value.type())).id); }

bool wants_probabilities(const InferenceRequest& request) {
  return request.wanted.empty() || request.with_probabilities;
}

void add_wanted(Forward& forward, const InferenceRequest& request,
                const std::map<std::string, onnx::Operand>& tensors) {
  for (const WantedTensor& wanted : request.wanted) {
    if (wanted.parameter >= 0) {
      add_result(forward.parameter(wanted.parameter));
      continue;
    }
    const Value value = tensors.at(wanted.tensor).value;
    add_result(wanted.to_channels_last && value.rank() == 4 ? transpose(value, {0, 2, 3, 1}) : value);
  }
}

}  // namespace

Inference::Inference(Session& session, const InferenceRequest& request) {
  Graph graph;
  const auto parameter_value = [&](int parameter) {
    return request.live || session.is_debugging() ? session.variable(graph, parameter)
                                                  : session.constant(graph, parameter);
  };
  Forward forward(graph, session.network(), request.feeds, parameter_value, request.stage);

  std::vector<std::string> names;
  for (const WantedTensor& wanted : request.wanted) {
    if (wanted.parameter < 0) names.push_back(wanted.tensor);
  }
  if (wants_probabilities(request)) names.push_back(session.network().model().outputs.at(0).name);
  stage_end_ = forward.lower_stage(names);
  const bool is_last = stage_end_.blocked.empty();
  if (is_last && wants_probabilities(request)) add_result(probabilities(forward.logits(names.back()), request.as_tags));
  const auto& tensors = forward.tensors(stage_end_.carried);
  for (const std::string& name : stage_end_.carried) {
    carried_.push_back(tensors.at(name));
    if (!is_last) add_result(carried_.back().value);
  }
  if (is_last) add_wanted(forward, request, tensors);
  result_count_ = static_cast<int>(graph.outputs.size());

  for (const ValueId input : graph.inputs) input_sizes_.push_back(graph.byte_count(input));
  staging_.resize(input_sizes_.size());
  inputs_.resize(input_sizes_.size());
  graph = simplify(graph, reference::evaluate, session.multiplies_integers());
  executable_ = session.compile(fuse(graph, session.fusion_limits(), session.is_debugging()));
  run_ = executable_->make_run();
}

std::span<std::byte> Inference::input(int index) {
  staging_[index].resize(input_sizes_[index]);
  inputs_[index] = staging_[index];
  return staging_[index];
}

void Inference::start() { executable_->start(run_, inputs_); }

}  // namespace convlet
