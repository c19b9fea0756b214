#include "train/class_scores.h"

namespace convlet {
namespace {

// A step of cross-entropy and Dice on 8x320x320 pixels, on one thread, took 0.63 of the time in planes with 2 classes,
// 0.72 with 3 and 0.9 with 5.
constexpr int kMostPlanarClasses = 6;
constexpr int kLeastPlanarPixels = 256;

int pixels_of(const Shape& shape) { return element_count(shape, 1, rank(shape) - 1); }

}  // namespace

ClassScores::ClassScores(Value logits)
    : given_shape_(logits.shape()),
      is_planar_(given_shape_.back() <= kMostPlanarClasses && pixels_of(given_shape_) >= kLeastPlanarPixels),
      axis_(is_planar_ ? 1 : logits.rank() - 1),
      logits_(arrange(logits)),
      log_shares_(log_softmax(logits_, axis_)) {}

Shape ClassScores::index_shape() const {
  Shape shape = logits_.shape();
  shape[axis_] = 1;
  return shape;
}

Value ClassScores::arrange(Value classes_last) const {
  if (!is_planar_) return classes_last;
  const int batch = given_shape_[0];
  const int classes = given_shape_.back();
  const int pixels = pixels_of(given_shape_);
  const Value planes = transpose(reshape(classes_last, {batch, pixels, classes}), {0, 2, 1});
  // assign_layouts would move the transpose past the whole loss. It cannot pass a step that has the two axes merged.
  return reshape(reshape(planes, {batch, classes * pixels}) + 0, {batch, classes, pixels});
}

Value ClassScores::along_classes(Value vector) const {
  return is_planar_ ? reshape(vector, {given_shape_.back(), 1}) : vector;
}

}  // namespace convlet
