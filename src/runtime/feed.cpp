#include "runtime/feed.h"

#include <algorithm>
#include <cmath>

#include "graph/error.h"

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

bool is_whole(float value) { return value == std::floor(value); }

// For a model that takes integers.
Value to_integers(Value pixels, const Preprocessing& steps, ElementType type) {
  if (!is_whole(steps.scale) || !std::all_of(steps.mean.begin(), steps.mean.end(), is_whole) ||
      !all_equal(steps.std, 1)) {
    fail("INVALID_OPTION", "The model takes ", type_name(type),
         ", but its preprocessing gives fractions. For pixels as they are, set preprocessing to { scale: 1 }.");
  }
  const bool holds_bytes = type == ElementType::Uint8 || element_size(type) > 1;
  return cast(pixels, type, holds_bytes && steps.scale == 1 && all_equal(steps.mean, 0));
}

}  // namespace

onnx::Operand add_feed(Graph& graph, const Feed& feed) {
  if (feed.known) return {.type = feed.type, .known = feed.known};
  graph.origin = {feed.tensor};
  if (!feed.pixels) {
    const Value value = cast(input(graph, feed.shape, feed.data_type), onnx::computed_type(feed.type));
    return {feed.type, feed.to_channels_first ? transpose(value, {0, 3, 1, 2}) : value};
  }
  const Value bytes = input(graph, feed.shape, ElementType::Uint8);
  const Value pixels = preprocess(cast(bytes, ElementType::Float), feed.planar, *feed.pixels);
  return {feed.type, is_floating(feed.type) ? pixels : to_integers(pixels, *feed.pixels, feed.type)};
}

}  // namespace convlet
