#include "backend/webgl/shader_cache.h"

#include <emscripten/em_js.h>

#include <array>
#include <numeric>

#include "graph/error.h"

// In place of glGetProgramiv, most of whose script is for other questions.
// clang-format off
EM_JS(bool, convlet_program_has, (GLuint program, GLenum status), {
    return !!GLctx.getProgramParameter(GL.programs[program], status);
});
// clang-format on

namespace convlet::webgl {
namespace {

constexpr GLenum kCompletionStatus = 0x91B1;  // of KHR_parallel_shader_compile

GlShader compile(const Context& context, GLenum stage, const ShaderSpec& spec) {
  const std::string source = shader_text(spec);
  const char* characters = source.c_str();
  context.enter();
  GlShader shader(context, glCreateShader(stage));
  glShaderSource(shader.get(), 1, &characters, nullptr);
  glCompileShader(shader.get());
  return shader;
}

std::string log_of(void (*read)(GLuint, GLsizei, GLsizei*, GLchar*), GLuint object) {
  std::array<char, 512> log{};
  read(object, log.size(), nullptr, log.data());
  return log.data();
}

}  // namespace

Shader::Shader(const Context& context, GLuint vertex_shader, const ShaderSpec& spec)
    : context_(context), file_(spec.file), fragment_shader_(compile(context, GL_FRAGMENT_SHADER, spec)) {
  program_ = GlProgram(context, glCreateProgram());
  glAttachShader(id(), vertex_shader);
  glAttachShader(id(), fragment_shader_.get());
  glLinkProgram(id());
  ++usage_counts().shaders_compiled;
}

bool Shader::compiled() const {
  return !fragment_shader_.get() || !context_.compiles_in_parallel() || convlet_program_has(id(), kCompletionStatus);
}

void Shader::finish() {
  if (!fragment_shader_.get()) return;
  if (!convlet_program_has(id(), GL_LINK_STATUS)) {
    const std::string log = log_of(glGetShaderInfoLog, fragment_shader_.get()) + log_of(glGetProgramInfoLog, id());
    // A driver that refuses a shader says why. One that has just crashed does not, and the loss is reported later.
    if (log.empty() || context_.lost()) fail_context_lost();
    fail("BACKEND_UNAVAILABLE", "The WebGL driver refused the shader ", file_, ". Use the wasm back end. ", log);
  }
  std::array<GLint, kMaxSources> units{};
  std::iota(units.begin(), units.end(), 0);
  glUseProgram(id());
  glUniform1iv(location("sources"), kMaxSources, units.data());
  fragment_shader_ = {};
}

ShaderCache::ShaderCache(const Context& context)
    : context_(context), vertex_shader_(compile(context, GL_VERTEX_SHADER, {.file = "cover.glsl"})) {}

Shader& ShaderCache::get(const ShaderSpec& spec) {
  return shaders_.try_emplace(spec.key(), context_, vertex_shader_.get(), spec).first->second;
}

}  // namespace convlet::webgl
