#include "train/batch.h"

#include <algorithm>

#include "graph/random.h"

namespace convlet {
namespace {

template <class T>
void warp_sample(const Warp& warp, const ImageLayout& layout, bool blend, std::vector<T>& batch, int sample,
                 std::vector<T>& original) {
  const size_t size = static_cast<size_t>(layout.planes) * layout.height * layout.width * layout.channels;
  const std::span<T> image = std::span(batch).subspan(sample * size, size);
  original.assign(image.begin(), image.end());
  warp_image<T>(warp, layout, blend, original, image);
}

}  // namespace

Batch::Batch(const SampleFormat& format) {
  for (const FieldFormat& input : format.inputs) inputs_.push_back({input});
  for (const FieldFormat& target : format.targets) targets_.push_back({target});
}

void Batch::fill(SampleSource& source, std::span<const int> samples) {
  count_ = static_cast<int>(samples.size());
  for (int index = 0; index < std::ssize(inputs_); ++index) {
    auto& [format, bytes, floats] = inputs_[index];
    if (format.holds_bytes) {
      bytes.resize(samples.size() * format.size);
      source.read_input(index, samples, bytes);
    } else {
      floats.resize(samples.size() * format.size);
      source.read_input(index, samples, {reinterpret_cast<uint8_t*>(floats.data()), floats.size() * sizeof(float)});
    }
  }
  for (int index = 0; index < std::ssize(targets_); ++index) {
    Field& target = targets_[index];
    target.floats.resize(samples.size() * target.format.size);
    source.read_target(index, samples, target.floats);
  }
}

void Batch::warp_field(Field& field, const Warp& warp, int sample) {
  const FieldFormat& format = field.format;
  if (!format.image.is_image()) return;
  if (format.holds_bytes) {
    warp_sample(warp, format.image, !format.holds_classes, field.bytes, sample, unwarped_.bytes);
  } else {
    warp_sample(warp, format.image, !format.holds_classes, field.floats, sample, unwarped_.floats);
  }
}

void Batch::augment(const Augmentation& augmentation, uint32_t key) {
  const auto first = std::ranges::find_if(inputs_, [](const Field& input) { return input.format.image.is_image(); });
  if (first == inputs_.end()) return;
  for (int sample = 0; sample < count_; ++sample) {
    Warp warp = draw_warp(augmentation, first->format.image, derive_key(key, sample));
    for (Field& input : inputs_) warp_field(input, warp, sample);
    if (!augmentation.moves()) continue;
    warp.gain = 1;
    for (Field& target : targets_) warp_field(target, warp, sample);
  }
}

}  // namespace convlet
