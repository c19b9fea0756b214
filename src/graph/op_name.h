// The primitives' names, for logs and tests.
#pragma once

#include <array>
#include <string_view>

#include "graph/ops.h"

namespace convlet {

inline std::string_view op_name(const Op& op) {
  // In the order of Op's alternatives.
  static constexpr std::array<std::string_view, std::variant_size_v<Op>> kOpNames{"input",
                                                                                  "constant",
                                                                                  "variable",
                                                                                  "map",
                                                                                  "cast",
                                                                                  "conv",
                                                                                  "convInputGradient",
                                                                                  "convFilterGradient",
                                                                                  "matMul",
                                                                                  "maxPool",
                                                                                  "maxPoolGradient",
                                                                                  "reduce",
                                                                                  "resample",
                                                                                  "slice",
                                                                                  "concat",
                                                                                  "reshape",
                                                                                  "transpose",
                                                                                  "gather",
                                                                                  "random",
                                                                                  "topK",
                                                                                  "scatter"};
  return kOpNames[op.index()];
}

}  // namespace convlet
