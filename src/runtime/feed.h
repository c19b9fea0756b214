// How data enters a graph, and how pixels become the numbers that a model takes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/onnx/lower.h"

namespace convlet {

// (pixel * scale - mean) / std, after the channels are put in the model's order.
struct Preprocessing {
  float scale = 1;
  std::vector<float> mean{0};  // one, or one for each channel
  std::vector<float> std{1};
  bool reverse_channels = false;
  bool model_is_planar = false;  // NCHW

  bool operator==(const Preprocessing&) const = default;
};

struct Feed {
  std::string tensor;                     // an input of the model, or an inner tensor
  ElementType type = ElementType::Float;  // of that tensor
  Shape shape;                            // of the data as given
  bool planar = false;                    // whether images are given as NCHW
  std::optional<Preprocessing> pixels;    // set if the data are bytes
  // Set for an input that decides a shape, which is then compiled in.
  std::shared_ptr<const onnx::Tensor> known;
  ElementType data_type = ElementType::Float;  // of the data as given, unless they are pixels
  bool to_channels_first = false;              // for data that are no pixels: the tensor is NCHW, and they are NHWC

  bool operator==(const Feed&) const = default;
};

// Adds an op::Input, unless the feed is known, and gives the tensor that the model sees.
onnx::Operand add_feed(Graph& graph, const Feed& feed);

}  // namespace convlet
