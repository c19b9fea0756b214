// Normalisation. Arithmetic on statistics stays on the small tensors, so that the large one is touched little.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/node_context.h"
#include "formats/onnx/operators/taps.h"

namespace convlet::onnx {
namespace {

struct Moments {
  Value mean;
  Value centred;
  Value variance;  // biased
};

// Squaring after centring keeps the variance accurate when the mean is large.
Moments moments_about(Value average, Value x, const std::vector<int>& axes) {
  const Value centred = x - average;
  return {average, centred, mean(centred * centred, axes)};
}

Moments moments_of(Value x, const std::vector<int>& axes) { return moments_about(mean(x, axes), x, axes); }

Value deviation(NodeContext& node, Value variance) { return sqrt(variance + node.number("epsilon", 1e-5F)); }

Value channel_vector(const NodeContext& node, int input, int count) {
  if (node.shape(input) != Shape{count}) {
    fail("SHAPE_MISMATCH", "Input ", input, " has the shape ", node.shape(input), ", but there are ", count,
         " channels.");
  }
  return node.input(input);
}

void lower_batch_normalization(NodeContext& node) {
  const Value given = node.input(0);
  const Value x = channels_last(given.rank() == 1 ? reshape(given, {given.size(0), 1}) : given);
  const auto output = [&](Value y) { node.output(reshape(channels_first(y), given.shape())); };
  const int channels = x.size(-1);
  const Value gamma = channel_vector(node, 1, channels);
  const Value beta = channel_vector(node, 2, channels);
  const Value running_mean = channel_vector(node, 3, channels);
  const Value running_variance = channel_vector(node, 4, channels);
  const double momentum = node.number("momentum", 0.9F);
  const bool training_mode = node.flag("training_mode");
  node.dismiss("spatial");  // its row in the table allows only the default

  if (!training_mode && node.training == nullptr) {
    const Value scale = gamma / deviation(node, running_variance);
    return output(x * scale + (beta - running_mean * scale));
  }
  // The variance's gradient with respect to the mean is zero, so x is centred on a detached mean. The mean's own
  // gradient enters through the shift, as `average - batch.mean`, whose value is zero. That gives the same gradients
  // with one sum less over the large tensor.
  const std::vector<int> axes = axis_range(0, x.rank() - 1);
  const Value average = mean(x, axes);
  const Moments batch = moments_about(detach(average), x, axes);
  const Value scale = gamma / deviation(node, batch.variance);
  output(batch.centred * scale + (beta - (average - batch.mean) * scale));
  const auto updated = [&](Value running, Value seen, double correction) {
    return running * momentum + reshape(detach(seen), {channels}) * ((1 - momentum) * correction);
  };
  if (training_mode) {
    node.output(updated(running_mean, batch.mean, 1));
    node.output(updated(running_variance, batch.variance, 1));
  }
  if (node.training == nullptr) return;
  // Unlike ONNX, PyTorch keeps the unbiased variance.
  const double count = 1.0 * element_count(x.shape(), 0, x.rank() - 1) * node.training->repeats;
  node.training->statistics[3] = updated(running_mean, batch.mean, 1);
  node.training->statistics[4] = updated(running_variance, batch.variance, count / std::max(count - 1, 1.0));
}

std::string batch_normalization_obstacle(const Node& node) {
  const bool statistics = node.outputs.size() > 1 && !node.outputs[1].empty();
  return statistics && !node.attributes.contains("training_mode")
             ? "the training outputs of opsets before 14 are not supported"
             : "";
}

void lower_instance_normalization(NodeContext& node) {
  const Value x = channels_last(node.input(0));
  const Moments image = moments_of(x, axis_range(1, x.rank() - 1));
  const Value scale = channel_vector(node, 1, x.size(-1)) / deviation(node, image.variance);
  node.output(channels_first(image.centred * scale + channel_vector(node, 2, x.size(-1))));
}

// Statistics of float16 and float64 tensors are taken in float32, like all else.
void dismiss_precision(NodeContext& node) { node.dismiss("stash_type"); }

void lower_group_normalization(NodeContext& node) {
  dismiss_precision(node);
  const Value x = channels_last(node.input(0));
  const int groups = checked_size(node.integer("num_groups"));
  require(groups > 0 && x.size(-1) % groups == 0, "The number of groups must divide the channels");
  const int members = x.size(-1) / groups;
  const Value grouped = reshape(x, {x.size(0), element_count(x.shape(), 1, x.rank() - 1), groups, members});
  // Opset 18 has one scale and bias for each group, opset 21 for each channel.
  const int each = node.shape(1) == Shape{groups} && node.opset < 21 ? 1 : members;
  const auto affine = [&](int input) { return reshape(channel_vector(node, input, groups * each), {groups, each}); };
  const Moments group = moments_of(grouped, {1, 3});
  const Value y = group.centred * (affine(1) / deviation(node, group.variance)) + affine(2);
  node.output(channels_first(reshape(y, x.shape())));
}

void lower_layer_normalization(NodeContext& node) {
  dismiss_precision(node);
  const Value x = node.input(0);
  const Moments layer = moments_of(x, axis_range(node.axis(x.rank(), -1), x.rank()));
  const Value inverse_deviation = 1 / deviation(node, layer.variance);
  const Value y = layer.centred * inverse_deviation * node.input(1);
  node.output(broadcast(node.has_input(2) ? y + node.input(2) : y, x.shape()));
  node.output(layer.mean, ElementType::Float);
  node.output(inverse_deviation, ElementType::Float);
}

void lower_lrn(NodeContext& node) {
  const Value x = channels_last(node.input(0));
  const int size = checked_size(node.integer("size"));
  require(size > 0, "The size must be positive");
  const int channels = x.size(-1);
  const float weight = node.number("alpha", 1e-4F) / static_cast<float>(size);
  check_tap_count(static_cast<double>(channels) * size);
  Taps taps;
  for (int channel = 0; channel < channels; ++channel) {
    const int last = std::min(channel + size / 2, channels - 1);
    for (int near = std::max(channel - (size - 1) / 2, 0); near <= last; ++near) taps.add(near, weight);
    taps.end_row();
  }
  const Value energy = resample(x * x, x.rank() - 1, std::move(taps)) + node.number("bias", 1);
  node.output(channels_first(x * power(energy, -node.number("beta", 0.75F))));
}

constexpr auto kNormalizationOperators = std::to_array<Operator>({
    {"BatchNormalization", lower_batch_normalization, "vvvvv", "epsilon momentum spatial=1 training_mode",
     batch_normalization_obstacle, kOldestFullOpset},
    {"GroupNormalization", lower_group_normalization, "vvv", "epsilon num_groups stash_type=1"},
    {"InstanceNormalization", lower_instance_normalization, "vvv", "epsilon"},
    {"LayerNormalization", lower_layer_normalization, "vvv", "axis epsilon stash_type=1"},
    {"LRN", lower_lrn, "v", "alpha beta bias size"},
});

}  // namespace

std::span<const Operator> normalization_operators() { return kNormalizationOperators; }

}  // namespace convlet::onnx
