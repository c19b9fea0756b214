#include "runtime/fixed_batch.h"

#include <algorithm>
#include <utility>

#include "backend/reference/kernels.h"
#include "formats/onnx/dataflow.h"
#include "graph/error.h"

namespace convlet {
namespace {

bool has_batch(const Feed& feed) { return !feed.known && !feed.shape.empty(); }

// The first size of the input that is fed, or 0 if it is free. An inner tensor has that of the first input.
int declared_batch(const onnx::Model& model, const Feed& feed) {
  auto input = std::ranges::find(model.inputs, feed.tensor, &onnx::ValueInfo::name);
  if (input == model.inputs.end()) input = model.inputs.begin();
  if (input == model.inputs.end()) return 0;
  const auto& shape = input->shape;
  return shape && !shape->empty() ? std::max(shape->front().size, 0) : 0;
}

// The shapes of the computed tensors among `names` when the model is lowered for this batch.
std::map<std::string, Shape> shapes_for_batch(const Network& network, std::vector<Feed> feeds, int batch,
                                              const std::set<std::string>& names) {
  Graph graph;
  std::map<std::string, onnx::Operand> given;
  for (Feed& feed : feeds) {
    if (has_batch(feed)) feed.shape[0] = batch;
    given[feed.tensor] = add_feed(graph, feed);
  }
  std::vector<std::string> outputs;
  for (const onnx::ValueInfo& output : network.model().outputs) outputs.push_back(output.name);
  const onnx::LowerOptions options{reference::evaluate, network.parameters(), [&](int index) {
                                     return variable(graph, network.parameters()[index].shape, index);
                                   }};
  const onnx::Lowered lowered = onnx::lower(graph, network.model(), std::move(given), outputs, options);
  std::map<std::string, Shape> shapes;
  for (const auto& [name, operand] : lowered.tensors) {
    if (operand.value && names.contains(name)) shapes[name] = operand.shape();
  }
  return shapes;
}

// Whether each of the `varying` tensors grows with the batch along its first axis, and along no other. Then the graph
// has no batch size baked in, and can be lowered for the fed one at no extra cost.
bool scales_with_batch(const Network& network, const std::vector<Feed>& feeds, const std::set<std::string>& varying,
                       int file_batch, int fed_batch) {
  try {
    std::map<std::string, Shape> fed = shapes_for_batch(network, feeds, fed_batch, varying);
    for (auto [name, shape] : shapes_for_batch(network, feeds, file_batch, varying)) {
      if (shape.empty() || shape[0] % file_batch != 0) return false;
      shape[0] = static_cast<int>(std::min<int64_t>(int64_t{shape[0]} / file_batch * fed_batch, kMaxElements));
      if (shape != fed[name]) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

Value filled_up(Value batch, int rows) {
  const int count = batch.size(0);
  if (rows == count) return batch;
  Shape copies = batch.shape();
  copies[0] = rows - count;
  return concat({batch, broadcast(slice(batch, 0, count - 1, 1), copies)}, 0);
}

}  // namespace

FixedBatch::FixedBatch(const Network& network, const std::vector<Feed>& feeds) : model_(network.model()) {
  std::set<std::string> fed;
  for (const Feed& feed : feeds) {
    if (!has_batch(feed)) continue;
    fed.insert(feed.tensor);
    const int declared = declared_batch(model_, feed);
    if (declared == 0 || fed_batch_ > 0) continue;
    file_batch_ = declared;
    if (feed.shape[0] != declared) fed_batch_ = feed.shape[0];
  }
  if (fed_batch_ == 0) return;

  for (const Feed& feed : feeds) {
    const int declared = declared_batch(model_, feed);
    if (feed.known || (has_batch(feed) && feed.shape[0] == fed_batch_ && (declared == 0 || declared == file_batch_))) {
      continue;
    }
    fail("UNSUPPORTED", "The model's inputs do not share one batch size, so it cannot take ", fed_batch_,
         " samples. Export it with a free batch axis.");
  }
  if (file_batch_ == 1) return;
  varying_ = onnx::find_descendants(model_, fed);
  if (!scales_with_batch(network, feeds, varying_, file_batch_, fed_batch_)) return;
  fed_batch_ = 0;
  varying_.clear();
}

int FixedBatch::narrow(std::map<std::string, onnx::Operand>& fed) {
  if (fed_batch_ == 0) return 1;
  const int repeats = (fed_batch_ + file_batch_ - 1) / file_batch_;
  std::vector<Value> batches;
  for (auto& [name, operand] : fed) {
    if (operand.value) batches.push_back(operand.value = filled_up(operand.value, repeats * file_batch_));
  }
  if (repeats == 1) return 1;
  const Widener& widener = widener_.emplace(batches, repeats);
  int index = 0;
  for (auto& [name, operand] : fed) {
    if (operand.value) operand.value = widener.sample(index++);
  }
  return repeats;
}

void FixedBatch::train(const std::set<std::string>& nodes) {
  if (widener_) widener_->share_sums(nodes);
  if (fed_batch_ == 0 || fed_batch_ % file_batch_ == 0) return;
  for (const onnx::Node& node : model_.nodes) {
    if (node.op_type != "BatchNormalization" || !nodes.contains(node.name)) continue;
    fail("UNSUPPORTED", "The model's graph is made for batches of ", file_batch_, ", so the batch norm \"", node.name,
         "\" cannot train on ", fed_batch_, " samples. Make the batchSize and the number of samples multiples of ",
         file_batch_, ", set trainingMode to false, or export the model with a free batch axis.");
  }
}

Value FixedBatch::with_batch_axis(Value value) const {
  if (!value || file_batch_ != 1 || has_rows(value)) return value;
  Shape shape = value.shape();
  shape.insert(shape.begin(), 1);
  return reshape(value, shape);
}

void FixedBatch::require_rows(const std::string& tensor, Value value) const {
  if (!value || !varying_.contains(tensor) || has_rows(value)) return;
  fail("UNSUPPORTED", "The model's graph is made for batches of ", file_batch_, ", and its tensor \"", tensor,
       "\" of shape ", value.shape(), " has no row for each sample. So it cannot take ", fed_batch_,
       ". Use run with the file's own batch, or export the model with a free batch axis.");
}

Value FixedBatch::widen(const std::string& tensor, Value value) {
  if (!value) return value;
  const bool is_cut_to_size = varying_.contains(tensor) && has_rows(value);
  Shape shape = value.shape();
  if (widener_) value = widener_->widen(value);
  if (!is_cut_to_size) return value;
  shape[0] = (fed_batch_ + file_batch_ - 1) / file_batch_ * file_batch_;
  return slice(reshape(value, shape), 0, 0, fed_batch_);
}

}  // namespace convlet
