// A variable's textures. A pass may not read what it draws to, so one that is updated alternates between two.
#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/webgl/readback.h"
#include "backend/webgl/render_plan.h"

namespace convlet::webgl {

class Variable final : public Buffer {
 public:
  Variable(const Context& context, const Limits& limits, Matrix matrix)
      : context_(context), matrix_(matrix), layout_(own_layout(matrix, 1, limits)), current_(make_texture()) {}

  void write(Bytes values) override {
    context_.enter();
    upload(current(), values);
  }
  void read(Readback& into) override { static_cast<TextureReadback&>(into).start(current()); }
  // A read-back takes a buffer on the device, and as much again on the host.
  int64_t missing_bytes() const override { return 2 * current_->bytes(); }

  Matrix matrix() const { return matrix_; }
  TextureView current() const { return {current_.get(), layout_, matrix_}; }
  TextureView next() const { return {next_.get(), layout_, matrix_}; }

  void prepare_for_updates() {
    if (!next_) next_ = make_texture();
  }
  void advance() { std::swap(current_, next_); }

 private:
  std::unique_ptr<Texture> make_texture() const {
    return std::make_unique<Texture>(context_, TexelFormat::Float, layout_.extent(matrix_));
  }

  const Context& context_;
  Matrix matrix_;
  TextureLayout layout_;
  std::unique_ptr<Texture> current_;
  std::unique_ptr<Texture> next_;
};

}  // namespace convlet::webgl
