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

}  // namespace

Inference::Inference(Session& session, const InferenceRequest& request) {
  Graph graph;
  Forward forward(graph, session.network(), request.feeds, [&](int parameter) {
    return request.live || session.is_debugging() ? session.variable(graph, parameter)
                                                  : session.constant(graph, parameter);
  });

  if (request.wanted.empty() || request.with_probabilities) {
    add_result(probabilities(forward.logits(session.network().model().outputs.at(0).name), request.as_tags));
  }
  std::vector<std::string> names;
  names.reserve(request.wanted.size());
  for (const WantedTensor& wanted : request.wanted) {
    if (wanted.parameter < 0) names.push_back(wanted.tensor);
  }
  const auto& tensors = forward.tensors(names);
  for (const WantedTensor& wanted : request.wanted) {
    if (wanted.parameter >= 0) {
      add_result(forward.parameter(wanted.parameter));
      continue;
    }
    const Value value = tensors.at(wanted.tensor).value;
    add_result(wanted.to_channels_last && value.rank() == 4 ? transpose(value, {0, 2, 3, 1}) : value);
  }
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
