// Splits a product's epilogue in two. A leading per-channel bias and clamp are applied as a tile is stored. Whatever
// follows, called the rest, goes to the interpreter, which rewrites the output in place.
#pragma once

#include <optional>

#include "backend/simd/interpreter.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {

// If an epilogue starts with product * scale + bias, where those two are the same for every pixel, takes that out of
// it, and gives the expression of the two. Otherwise gives an empty one.
Expression take_scale_and_bias(Expression& epilogue, const Operands& operands);

class Epilogue {
 public:
  // For a kernel that cannot apply a BiasAndClamp, the interpreter applies the whole epilogue.
  Epilogue(Expression expression, const Operands& operands, bool applies_bias_and_clamp = true);

  BiasAndClamp bias_and_clamp() const { return {bias_ ? *bias_ : nullptr, low_, high_}; }

  // Tells the probe which parts there are. `rest` says how the kernel applies the last of them.
  void note_parts(Choice rest = Choice::Rest) const;

  int local_size() const { return rest_ ? rest_->local_size() : 0; }
  // Applies the rest to `count` runs of `length` elements of the output, which start `step` apart.
  void apply_rest(int begin, int length, int count, int step, float* local) const;
  // Applies the rest to the whole output.
  void apply_rest(const Executor& executor) const;

 private:
  bool absorb(const Expression& expression, const Instruction& next, int head, const Operands& operands);

  Address output_;
  int output_size_;
  Address bias_ = nullptr;
  float low_ = -kInfinity;
  float high_ = kInfinity;
  std::optional<Interpreter> rest_;
};

}  // namespace convlet::simd
