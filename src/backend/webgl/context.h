// The WebGL2 context that all back ends share, and ownership of the objects in it.
#pragma once

#include <GLES3/gl3.h>
#include <emscripten/html5_webgl.h>

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/webgl/layout.h"
#include "backend/webgl/webgl_backend.h"

namespace convlet::webgl {

class Context {
 public:
  // Fails with BACKEND_UNAVAILABLE.
  explicit Context(bool low_power);

  // A lost context lives on beside its successor until its last back end is gone, so every use starts with
  // make_current() or enter().
  void make_current() const noexcept;
  // As make_current(), but fails with CONTEXT_LOST if the context is lost.
  void enter() const;

  bool lost() const;
  const Limits& limits() const { return limits_; }
  const std::string& renderer() const { return renderer_; }
  bool compiles_in_parallel() const { return compiles_in_parallel_; }
  // Where an upload arranges its texels. It is kept, so that a step allocates nothing.
  template <class T>
  std::vector<T>& staging() const {
    return std::get<std::vector<T>>(staging_);
  }

 private:
  // A member of its own, so that the context is also freed if the constructor fails.
  struct Handle {
    EMSCRIPTEN_WEBGL_CONTEXT_HANDLE id = 0;

    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();
  };

  int count_float_targets() const;

  Handle handle_;
  Limits limits_;
  std::string renderer_;
  bool compiles_in_parallel_ = false;
  mutable std::tuple<std::vector<float>, std::vector<uint8_t>> staging_;
};

[[noreturn]] void fail_context_lost();

// The counts behind usage().
Usage& usage_counts();

// Owns one GL object. The context must outlive it.
template <class Id, void (*destroy)(Id)>
class Owned {
 public:
  Owned() = default;
  Owned(const Context& context, Id id) : context_(&context), id_(id) {}
  Owned(Owned&& other) noexcept : context_(other.context_), id_(std::exchange(other.id_, Id{})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~Owned() {
    if (!id_) return;
    context_->make_current();
    destroy(id_);
  }

  Id get() const { return id_; }

 private:
  const Context* context_ = nullptr;
  Id id_{};
};

// Textures, buffers and framebuffers are made and deleted through arrays of names.
template <void (*destroy_all)(GLsizei, const GLuint*)>
void destroy_one(GLuint id) {
  destroy_all(1, &id);
}

inline GLuint generate_one(void (*generate)(GLsizei, GLuint*)) {
  GLuint id = 0;
  generate(1, &id);
  return id;
}

using GlTexture = Owned<GLuint, destroy_one<glDeleteTextures>>;
using GlBuffer = Owned<GLuint, destroy_one<glDeleteBuffers>>;
using GlFramebuffer = Owned<GLuint, destroy_one<glDeleteFramebuffers>>;
using GlShader = Owned<GLuint, glDeleteShader>;
using GlProgram = Owned<GLuint, glDeleteProgram>;
using GlFence = Owned<GLsync, glDeleteSync>;

}  // namespace convlet::webgl
