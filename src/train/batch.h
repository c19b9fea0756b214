// The samples of one step, gathered from the caller's data and augmented.
#pragma once

#include <cstdint>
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
  // Copies these samples' inputs, bytes or floats, and their targets, one sample after another.
  virtual void read(std::span<const int> samples, std::span<uint8_t> inputs, std::span<float> targets) = 0;
};

// One sample.
struct SampleFormat {
  bool bytes = false;
  int input_size = 0;
  int target_size = 0;
  ImageLayout input_image;
  ImageLayout target_image;
  bool target_is_classes = false;
};

class Batch {
 public:
  explicit Batch(const SampleFormat& format) : format_(format) {}

  void fill(SampleSource& source, std::span<const int> samples);
  void augment(const Augmentation& augmentation, uint32_t key);

  InputData inputs() const { return {floats_, bytes_}; }
  std::span<const float> targets() const { return targets_; }

 private:
  SampleFormat format_;
  int count_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<float> floats_;
  std::vector<float> targets_;
  std::vector<uint8_t> original_bytes_;
  std::vector<float> original_floats_;
};

}  // namespace convlet
