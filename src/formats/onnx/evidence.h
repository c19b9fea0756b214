// ONNX does not mark which stored tensors were learnt. This is what a tensor's name and values tell about that.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/onnx/model.h"

namespace convlet::onnx {

enum class Hint : uint8_t { None, Learnt, Fixed };

// Judges by the last known word after the name's last dot: "mask_token" is learnt, and "decoder.anchor_grid" is fixed.
Hint name_hint(std::string_view name);

// Whether PyTorch's exporter marked the tensor as written in the model's code, which a parameter never is.
bool is_literal(std::string_view name, bool is_constant_node);

// Whether the name is that of a module's parameter or buffer, and not one that an exporter made up.
bool is_module_state(std::string_view name, const Node& user);

// Whether the tensor belongs to a layer that Convlet wrote.
bool is_of_built_layer(std::string_view name, const Node& user);

// Whether at most one axis is longer than 1.
bool is_vector(const Shape& shape);

// A table that a formula gives: a mask, a grid of coordinates, or sines and cosines.
bool is_formula_table(const Tensor& tensor);

// The vector 0, 1, 2, ..., with which a detector takes the mean of a distribution.
bool is_ramp(const Tensor& tensor);

bool is_filled_with(const Tensor& tensor, float number);

}  // namespace convlet::onnx
