#include "runtime/feed.h"

#include <algorithm>

namespace convlet {
namespace {

Value per_channel(Graph& graph, const std::vector<float>& values) {
  return constant(graph, {static_cast<int>(values.size())}, values);
}

bool all_equal(const std::vector<float>& values, float number) {
  return std::all_of(values.begin(), values.end(), [&](float value) { return value == number; });
}

Value preprocess(Value pixels, bool planar, const Preprocessing& steps) {
  Graph& graph = *pixels.graph;
  const bool is_image = pixels.rank() == 4;
  if (is_image && planar) pixels = transpose(pixels, {0, 2, 3, 1});
  if (is_image && steps.reverse_channels && pixels.size(3) == 3) pixels = slice(pixels, 3, 2, 3, -1);
  pixels = pixels * steps.scale;
  if (!all_equal(steps.mean, 0)) pixels = pixels - per_channel(graph, steps.mean);
  if (!all_equal(steps.std, 1)) pixels = pixels / per_channel(graph, steps.std);
  return is_image && steps.model_is_planar ? transpose(pixels, {0, 3, 1, 2}) : pixels;
}

}  // namespace

onnx::Operand add_feed(Graph& graph, const Feed& feed) {
  if (feed.known) return {.type = feed.type, .known = feed.known};
  graph.origin = {feed.tensor};
  const Value data = input(graph, feed.shape, feed.pixels.has_value());
  return {.type = feed.type, .value = feed.pixels ? preprocess(data, feed.planar, *feed.pixels) : data};
}

}  // namespace convlet
