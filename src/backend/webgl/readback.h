// Reads a tensor back without waiting: into a pack buffer, with a fence that tells when it has arrived.
#pragma once

#include <vector>

#include "backend/backend.h"
#include "backend/webgl/texture.h"

namespace convlet::webgl {

class TextureReadback final : public Readback {
 public:
  explicit TextureReadback(const Context& context) : context_(context) {}

  // With `as_bytes`, each float is a number from 0 to 255, and arrives as one byte.
  void start(const TextureView& view, bool as_bytes = false);
  bool poll() override;
  Bytes bytes() const override {
    return std::as_bytes(std::span(values_)).first(values_.size() * (as_bytes_ ? 1 : sizeof(float)));
  }
  Floats take() override { return std::make_shared<const std::vector<float>>(std::move(values_)); }

 private:
  void collect();

  const Context& context_;
  GlFramebuffer framebuffer_;
  GlBuffer buffer_;  // the layers one after another, then a texel that starts with the serial number
  MemoryCharge buffer_charge_;
  int64_t proven_bytes_ = 0;
  GlFence fence_;  // set while a read is in flight
  uint32_t serial_ = 0;
  bool as_bytes_ = false;
  TextureLayout layout_;
  Matrix matrix_;
  std::vector<float> band_;
  std::vector<float> values_;
};

}  // namespace convlet::webgl
