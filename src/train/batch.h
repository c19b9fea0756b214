// The samples of one step, gathered from the caller's data and augmented.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/executable.h"
#include "train/augment.h"

namespace convlet {

// The data stay with their owner, outside wasm memory, which never shrinks and ends at 4 GB.
class SampleSource {
 public:
  virtual ~SampleSource() = default;
  virtual int count() const = 0;
  // Both copy one input or target of these samples, one sample after another. An input is bytes or floats.
  virtual void read_input(int index, std::span<const int> samples, std::span<uint8_t> into) = 0;
  virtual void read_target(int index, std::span<const int> samples, std::span<float> into) = 0;
};

// One input or target of one sample.
struct FieldFormat {
  int size = 0;
  ImageLayout image;
  bool holds_bytes = false;
  bool holds_classes = false;  // then augmentation does not blend neighbouring pixels
  // For mixup: the number of classes if the values are their indices, and a value that stands for no target.
  int indexed_classes = 0;
  std::optional<int> ignore_index;
};

struct SampleFormat {
  std::vector<FieldFormat> inputs;
  std::vector<FieldFormat> targets;
};

class Batch {
 public:
  explicit Batch(const SampleFormat& format);

  void fill(SampleSource& source, std::span<const int> samples);
  // All images of a sample move alike, by a warp that is drawn for its first input image. Only inputs are brightened.
  void augment(const Augmentation& augmentation, uint32_t key);
  // Blends each sample with the next, and the last with the first. Indices become a probability for each class. A
  // target that is ignored in either sample is ignored in the blend.
  void mix(float alpha, uint32_t key);

  int count() const { return count_; }
  Bytes input(int index) const {
    const Field& field = inputs_[index];
    return field.bytes.empty() ? std::as_bytes(std::span(field.floats)) : std::as_bytes(std::span(field.bytes));
  }
  std::span<const float> target(int index) const { return targets_[index].floats; }

 private:
  // One input or target of all the samples. One of the two arrays is empty.
  struct Field {
    FieldFormat format;
    std::vector<uint8_t> bytes;
    std::vector<float> floats;
  };

  void warp_field(Field& field, const Warp& warp, int sample);
  void mix_field(Field& field, float alpha, uint32_t key);

  int count_ = 0;
  std::vector<Field> inputs_;
  std::vector<Field> targets_;
  Field original_;  // a copy of the values that are being warped or blended
};

}  // namespace convlet
