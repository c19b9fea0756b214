#include "train/batch.h"

#include <algorithm>
#include <cmath>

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
    warp_sample(warp, format.image, !format.holds_classes, field.bytes, sample, original_.bytes);
  } else {
    warp_sample(warp, format.image, !format.holds_classes, field.floats, sample, original_.floats);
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

void Batch::mix_field(Field& field, float alpha, uint32_t key) {
  const size_t size = field.format.size;
  const size_t classes = field.format.indexed_classes;
  const float ignored = field.format.ignore_index ? static_cast<float>(*field.format.ignore_index) : NAN;
  original_.bytes = field.bytes;
  original_.floats = field.floats;
  if (classes > 0) field.floats.assign(count_ * size * classes, 0);
  for (int sample = 0; sample < count_; ++sample) {
    const float share = draw_mixup_share(alpha, derive_key(key, sample));
    size_t other = (sample + 1) % count_ * size;
    for (size_t own = sample * size; own < (sample + 1) * size; ++own, ++other) {
      if (field.format.holds_bytes) {
        const float a = original_.bytes[own];
        field.bytes[own] = static_cast<uint8_t>(std::floor(a + (original_.bytes[other] - a) * share + 0.5F));
        continue;
      }
      const float a = original_.floats[own];
      const float b = original_.floats[other];
      const bool is_ignored = a == ignored || b == ignored;
      if (classes == 0) {
        field.floats[own] = is_ignored ? ignored : a + (b - a) * share;
      } else if (!is_ignored) {
        field.floats[own * classes + static_cast<size_t>(a)] = 1 - share;
        field.floats[own * classes + static_cast<size_t>(b)] += share;
      }
    }
  }
}

void Batch::mix(float alpha, uint32_t key) {
  for (std::vector<Field>* fields : {&inputs_, &targets_}) {
    for (Field& field : *fields) mix_field(field, alpha, key);
  }
}

}  // namespace convlet
