// Splits a product's epilogue in two. A leading per-channel bias and clamp are applied as a tile is stored. Whatever
// follows, called the rest, is a loop that rewrites the output in place.
#pragma once

#include "backend/simd/routines/element_loop.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {

// If an epilogue starts with product * scale + bias, where those two are the same for every pixel, takes that out of
// it, and gives the expression of the two. Otherwise gives an empty one.
Expression take_scale_and_bias(Expression& epilogue, const Operands& operands);

class Epilogue {
 public:
  // For a kernel that cannot apply a BiasAndClamp, the rest is the whole epilogue.
  Epilogue(Expression expression, const Operands& operands, bool applies_bias_and_clamp = true,
           ElementLoop::Role role = ElementLoop::Role::Epilogue);

  BiasAndClamp bias_and_clamp() const { return {bias_ ? *bias_ : nullptr, low_, high_}; }
  bool has_bias() const { return bias_ != nullptr; }
  bool has_low() const { return low_ != -kInfinity; }
  bool has_high() const { return high_ != kInfinity; }

  // Tells the probe which parts there are. `choice` says how the kernel applies the last of them.
  void note_parts(Choice choice = Choice::Rest) const;

  // Adds the elements of the other large tensors that the rest will read for this range of the output.
  void look_ahead(Lookahead& lookahead, int begin, int count) const {
    for (const Address tensor : rest.side_tensors()) lookahead.add(*tensor + begin, count);
  }

  ElementLoop rest;

 private:
  bool absorb(const Expression& expression, const Instruction& next, int head, const Operands& operands);

  Address bias_ = nullptr;
  float low_ = -kInfinity;
  float high_ = kInfinity;
};

}  // namespace convlet::simd
