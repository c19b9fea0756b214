// Compiled shaders, kept for as long as their context.
#pragma once

#include <map>
#include <string>

#include "backend/webgl/context.h"
#include "backend/webgl/shader_text.h"

namespace convlet::webgl {

class Shader {
 public:
  // Starts to compile, and asks for no status, so that the browser can work on many at once.
  Shader(const Context& context, GLuint vertex_shader, const ShaderSpec& spec);

  // Whether finish() would return without waiting. Browsers that cannot tell say yes.
  bool compiled() const;
  // Fails with BACKEND_UNAVAILABLE if the driver refused the shader.
  void finish();

  GLuint id() const { return program_.get(); }
  // -1 for a uniform that the shader does not use.
  GLint location(const char* uniform) const { return glGetUniformLocation(id(), uniform); }

 private:
  const Context& context_;
  std::string_view file_;
  GlProgram program_;
  GlShader fragment_shader_;  // until finished
};

class ShaderCache {
 public:
  explicit ShaderCache(const Context& context);
  Shader& get(const ShaderSpec& spec);

 private:
  const Context& context_;
  GlShader vertex_shader_;
  std::map<std::string, Shader> shaders_;
};

}  // namespace convlet::webgl
