#include "train/batch.h"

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

void Batch::fill(SampleSource& source, std::span<const int> samples) {
  count_ = static_cast<int>(samples.size());
  targets_.resize(samples.size() * format_.target_size);
  if (format_.bytes) {
    bytes_.resize(samples.size() * format_.input_size);
    source.read(samples, bytes_, targets_);
  } else {
    floats_.resize(samples.size() * format_.input_size);
    source.read(samples, {reinterpret_cast<uint8_t*>(floats_.data()), floats_.size() * sizeof(float)}, targets_);
  }
}

void Batch::augment(const Augmentation& augmentation, uint32_t key) {
  for (int sample = 0; sample < count_; ++sample) {
    Warp warp = draw_warp(augmentation, format_.input_image, derive_key(key, sample));
    if (format_.bytes) {
      warp_sample(warp, format_.input_image, true, bytes_, sample, original_bytes_);
    } else {
      warp_sample(warp, format_.input_image, true, floats_, sample, original_floats_);
    }
    if (format_.target_image.planes > 0 && augmentation.moves()) {
      warp.gain = 1;
      warp_sample(warp, format_.target_image, !format_.target_is_classes, targets_, sample, original_floats_);
    }
  }
}

}  // namespace convlet
