// An output's logits with their log-softmax, laid out so that arithmetic across the classes is fast.
#pragma once

#include "graph/builder.h"

namespace convlet {

// The classes are last, except in a large map of few classes, which is [batch, classes, pixels]. Wasm makes vectors
// along the last axis, and two or three classes would leave them half empty and pay a loop's set-up for each pixel.
class ClassScores {
 public:
  // `logits` has the classes last.
  explicit ClassScores(Value logits);

  Value logits() const { return logits_; }
  Value log_shares() const { return log_shares_; }
  int axis() const { return axis_; }  // of the classes

  // The shape with the classes last, and the shape of one index for each sample or pixel in this layout.
  const Shape& given_shape() const { return given_shape_; }
  Shape index_shape() const;

  // Brings a value of the given shape into this layout.
  Value arrange(Value classes_last) const;
  // Lays a vector with a number for each class along their axis.
  Value along_classes(Value vector) const;

 private:
  Shape given_shape_;
  bool is_planar_;
  int axis_;
  Value logits_;
  Value log_shares_;
};

}  // namespace convlet
