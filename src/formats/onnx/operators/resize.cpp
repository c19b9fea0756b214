// Resizing, one axis at a time. Sizes and coordinates are computed in float32, as in ONNX Runtime, because that decides
// which neighbour is nearest at a tie.
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/onnx/node_context.h"
#include "formats/onnx/operators/taps.h"

namespace convlet::onnx {
namespace {

struct ResizedAxis {
  int axis = 0;
  int input = 0;
  int output = 0;
  float scale = 1;
  // The part that is cropped, as shares of the distance from the first position to the last.
  float start = 0;
  float end = 1;
};

struct Sampling {
  std::string mode;
  std::string coordinates = "asymmetric";
  std::string rounding;  // empty before opset 11
  float cubic_a = 0;
  bool exclude_outside = false;
  bool antialias = false;
  float outside = 0;  // the value of what a crop takes from beyond the input
};

constexpr std::string_view kCropping = "tf_crop_and_resize";

float source_of(int position, const ResizedAxis& axis, const std::string& coordinates) {
  const auto x = static_cast<float>(position);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  if (coordinates == kCropping) {
    if (axis.output == 1) return 0.5F * (axis.start + axis.end) * (input - 1);
    return axis.start * (input - 1) + x * (axis.end - axis.start) * (input - 1) / (output - 1);
  }
  if (coordinates == "asymmetric") return x / axis.scale;
  if (coordinates == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
  if (coordinates == "pytorch_half_pixel" && axis.output == 1) return 0;
  const float centre = (x + 0.5F) / axis.scale;
  if (coordinates == "tf_half_pixel_for_nn") return centre;
  if (coordinates == "half_pixel_symmetric") return input / 2 * (1 - output / (axis.scale * input)) + centre - 0.5F;
  return centre - 0.5F;
}

float nearest_to(float source, const ResizedAxis& axis, const std::string& rounding) {
  if (rounding == "round_prefer_floor") return std::ceil(source - 0.5F);
  if (rounding == "round_prefer_ceil") return std::round(source);
  return rounding == "ceil" || (rounding.empty() && axis.scale < 1) ? std::ceil(source) : std::floor(source);
}

// Keys's cubic convolution kernel.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

bool is_cropped_outside(float source, const ResizedAxis& axis, const Sampling& sampling) {
  return sampling.coordinates == kCropping && !(source >= 0 && source <= static_cast<float>(axis.input - 1));
}

Taps resizing_taps(const ResizedAxis& axis, const Sampling& sampling) {
  const bool cubic = sampling.mode == "cubic";
  // Antialiasing widens the filter by the factor by which the image shrinks.
  const double stretch = sampling.antialias ? std::max(1.0 / axis.scale, 1.0) : 1;
  const double radius = (cubic ? 2 : 1) * stretch;
  check_tap_count(2 * radius * axis.output);
  const auto inside = [&](double position) {
    return static_cast<int>(std::clamp<double>(position, 0, axis.input - 1));
  };
  Taps taps;
  for (int position = 0; position < axis.output; taps.end_row(), ++position) {
    const float source = source_of(position, axis, sampling.coordinates);
    if (is_cropped_outside(source, axis, sampling)) continue;
    if (sampling.mode == "nearest") {
      taps.add(inside(nearest_to(source, axis, sampling.rounding)), 1);
      continue;
    }
    const size_t first = taps.sources.size();
    const double centre = cubic || sampling.antialias ? source : std::clamp<double>(source, 0, axis.input - 1);
    double total = 0;
    for (auto near = static_cast<int>(std::floor(centre - radius)) + 1; near < centre + radius; ++near) {
      const double distance = std::abs(near - centre) / stretch;
      const double weight = cubic ? cubic_weight(distance, sampling.cubic_a) : 1 - distance;
      if (weight == 0 || (sampling.exclude_outside && inside(near) != near)) continue;
      taps.add(inside(near), static_cast<float>(weight));
      total += weight;
    }
    for (size_t k = first; k < taps.weights.size(); ++k) taps.weights[k] /= static_cast<float>(total);
  }
  return taps;
}

// Puts the extrapolation value where a crop leaves the input, and the taps have left zeros.
Value extrapolate(const Value& x, const ResizedAxis& axis, const Sampling& sampling) {
  std::vector<float> outside(axis.output);
  for (int i = 0; i < axis.output; ++i) {
    outside[i] = is_cropped_outside(source_of(i, axis, sampling.coordinates), axis, sampling) ? 1 : 0;
  }
  Shape along(x.rank() - axis.axis, 1);
  along[0] = axis.output;
  return select(cast(constant(*x.graph, along, std::move(outside)), x.type()), sampling.outside, x);
}

void resize(NodeContext& node, std::vector<ResizedAxis> axes, const Sampling& sampling) {
  const ElementType type = node.type(0);
  const bool blends_bytes = sampling.mode == "linear" && (type == ElementType::Uint8 || type == ElementType::Int8);
  if (sampling.mode != "nearest" && !is_floating(type) && !blends_bytes) {
    fail("UNSUPPORTED", "Tensors of type ", type_name(type), " cannot be resized with mode \"", sampling.mode, "\".");
  }
  Value x = blends_bytes ? cast(node.input(0), ElementType::Float) : node.input(0);
  // Axes that shrink go first, so that no tensor is larger than both the input and the output.
  for (const bool shrinking : {true, false}) {
    for (const ResizedAxis& axis : axes) {
      const bool stays = axis.scale == 1 && axis.output == axis.input && axis.start == 0 && axis.end == 1;
      if ((axis.scale < 1) != shrinking || stays) continue;
      require(axis.input > 0 || axis.output == 0, "An empty axis cannot grow");
      x = resample(x, axis.axis, resizing_taps(axis, sampling));
      if (sampling.outside != 0 && sampling.coordinates == kCropping) x = extrapolate(x, axis, sampling);
    }
  }
  // ONNX Runtime cuts the fraction off. The factor keeps a blend of equal values from falling just short of them.
  node.output(blends_bytes ? cast(x * 1.000001, node.input(0).type()) : x);
}

int size_near(float size) { return checked_size(static_cast<int64_t>(std::min(size, 1e18F))); }

std::vector<ResizedAxis> by_scales(const Shape& shape, const std::vector<int>& axes, const std::vector<float>& scales) {
  require(scales.size() == axes.size(), "There must be one scale or size for each axis");
  std::vector<ResizedAxis> resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0 && std::isfinite(scales[i]), "Scales must be positive");
    const int input = shape[axes[i]];
    resized.push_back(
        {axes[i], input, scales[i] == 1 ? input : size_near(scales[i] * static_cast<float>(input)), scales[i]});
  }
  return resized;
}

std::vector<ResizedAxis> by_sizes(const Shape& shape, const std::vector<int>& axes, const Integers& sizes,
                                  const std::string& policy) {
  require(sizes.size() == axes.size(), "There must be one scale or size for each axis");
  std::vector<ResizedAxis> resized;
  float common = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int input = shape[axes[i]];
    const int output = checked_size(sizes[i]);
    const float scale = input == 0 ? 1 : static_cast<float>(output) / static_cast<float>(input);
    resized.push_back({axes[i], input, output, scale});
    common = i == 0 ? scale : (policy == "not_larger" ? std::min(common, scale) : std::max(common, scale));
  }
  if (policy == "stretch") return resized;
  for (ResizedAxis& axis : resized) {
    axis.scale = common;
    axis.output = size_near(std::round(common * static_cast<float>(axis.input)));
  }
  return resized;
}

// Also Resize at opset 10.
void lower_upsample(NodeContext& node) {
  const Shape shape = node.shape(0);
  resize(node, by_scales(shape, axis_range(0, rank(shape)), node.numbers("scales", 1)), {node.word("mode", "nearest")});
}

void lower_resize(NodeContext& node) {
  if (node.opset < 11) return lower_upsample(node);
  const Shape shape = node.shape(0);
  const std::vector<int> axes =
      node.has("axes") ? checked_axes(node.integers("axes"), rank(shape)) : axis_range(0, rank(shape));
  const std::vector<float> scales = node.numbers("scales", 2);
  const Integers sizes = node.integers("sizes", 3);
  require(scales.empty() != sizes.empty(), "Exactly one of scales and sizes must be given");
  const std::string policy = node.word("keep_aspect_ratio_policy", "stretch");
  const std::string coordinates = node.word("coordinate_transformation_mode", "half_pixel");
  std::vector<ResizedAxis> resized =
      sizes.empty() ? by_scales(shape, axes, scales) : by_sizes(shape, axes, sizes, policy);
  if (coordinates == kCropping) {
    const std::vector<float> region = node.known(1).floats();
    require(region.size() == 2 * axes.size(), "The region must have a start and an end for each axis");
    for (size_t i = 0; i < axes.size(); ++i) {
      resized[i].start = region[i];
      resized[i].end = region[axes.size() + i];
    }
  }
  resize(node, std::move(resized),
         {node.word("mode", "nearest"), coordinates, node.word("nearest_mode", "round_prefer_floor"),
          node.number("cubic_coeff_a", -0.75F), node.flag("exclude_outside"), node.flag("antialias"),
          node.number("extrapolation_value", 0)});
}

constexpr auto kResizeOperators = std::to_array<Operator>({
    {"Resize", lower_resize, "vkkk",
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"
     "tf_half_pixel_for_nn|tf_crop_and_resize keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {"Upsample", lower_upsample, "vk", "mode=nearest|linear|bilinear scales"},
});

}  // namespace

std::span<const Operator> resize_operators() { return kResizeOperators; }

}  // namespace convlet::onnx
