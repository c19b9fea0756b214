// A layer as the package hands it over: each setting checked on its own, and every default filled in.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "graph/shape.h"

namespace convlet {

using Pair = std::array<int, 2>;  // height, width

// Each type reads the fields that concern it.
struct LayerSpec {
  std::string type;
  std::string name;
  std::vector<std::string> inputs;  // names of earlier layers, or "input"

  int units = 0;  // or filters, or the depth multiplier
  int groups = 1;
  bool use_bias = true;  // or a normalisation's beta
  bool use_scale = true;

  Pair size{1, 1};  // of the kernel, the pool or the upsampling
  Pair strides{1, 1};
  Pair dilation{1, 1};
  bool same_padding = false;
  Pair pad_before{};  // or what is cropped
  Pair pad_after{};
  Pair output_padding{};

  std::string activation = "linear";
  float negative_slope = 0;
  float rate = 0;  // of dropout, or of batch norm's updates
  float epsilon = 0;
  bool keep_dims = false;
  bool bilinear = false;
  bool half_pixel = true;
  Shape target_shape;
  int axis = -1;
  std::vector<int> axes;  // counted from 1: those that share a slope, or a permutation
  std::vector<float> scale;
  std::vector<float> offset;
};

}  // namespace convlet
