#include "backend/webgl/shader_text.h"

#include <algorithm>
#include <charconv>

#include "backend/webgl/shader_source.h"
#include "graph/error.h"

namespace convlet::webgl {
namespace {

constexpr std::string_view kCopyUniforms = "#pragma copy_uniforms";

std::string_view take_line(std::string_view& source) {
  const size_t end = std::min(source.find('\n'), source.size());
  const std::string_view line = source.substr(0, end);
  source.remove_prefix(std::min(end + 1, source.size()));
  return line;
}

// The lines up to the one that closes a block, which is already open.
std::string_view take_block(std::string_view& source) {
  const std::string_view start = source;
  for (int depth = 1; !source.empty();) {
    const std::string_view line = take_line(source);
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
    if (depth == 0) return start.substr(0, line.data() - start.data());
  }
  expect(false, "an unrolled loop is closed");
  return {};
}

std::string_view word_after(std::string_view line, std::string_view before) {
  line.remove_prefix(line.find(before) + before.size());
  line.remove_prefix(line.find_first_not_of(' '));
  return line.substr(0, line.find_first_of(" =;\""));
}

int value_of(std::string_view word, const ShaderSpec& spec) {
  for (const Define& define : spec.defines) {
    if (define.name == word) return define.value;
  }
  int number = 0;
  const auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  expect(parsed.ec == std::errc{}, "an unrolled loop's count is a number or a define");
  return number;
}

std::string_view file_text(std::string_view path) {
  const std::string_view source = shader_source(path);
  expect(!source.empty(), "a shader's file exists");
  return source;
}

// Declares a uniform and a variable of the same type, which takes over its name. Returns the lines that fill the
// variable; they do nothing if the declaration stands in a branch that is left out.
std::string shadow_uniform(std::string_view line, std::string& out) {
  const std::string_view declaration = line.substr(line.find(' ') + 1);
  const size_t start = declaration.find(' ') + 1;
  const std::string_view name = declaration.substr(start, declaration.find_first_of("[;") - start);
  out += text(line, "\n", declaration.substr(0, start), "held_", declaration.substr(start), "\nvoid hold_", name,
              "() { held_", name, " = ", name, "; }\n#define ", name, " held_", name, "\n");
  return text("#ifdef ", name, "\nhold_", name, "();\n#endif\n");
}

// `prologue` is null if uniforms stay as they are.
void expand(std::string_view source, const ShaderSpec& spec, std::string& out, std::string* prologue) {
  while (!source.empty()) {
    const std::string_view line = take_line(source);
    if (line.starts_with("#include")) {
      expand(file_text(word_after(line, "\"")), spec, out, prologue);
    } else if (prologue != nullptr && (line.starts_with("uniform ivec4 ") || line.starts_with("uniform vec4 "))) {
      *prologue += shadow_uniform(line, out);
    } else if (prologue != nullptr && line == kCopyUniforms) {
      out += *prologue;
    } else if (line == "#pragma statements") {
      out += spec.statements;
    } else if (line == "#pragma unroll") {
      const std::string_view head = take_line(source);
      const std::string_view body = take_block(source);
      for (int i = 0; i < value_of(word_after(head, "<"), spec); ++i) {
        out += text("{ const int ", word_after(head, "int "), " = ", i, ";\n");
        expand(body, spec, out, prologue);
        out += "}\n";
      }
    } else if (!line.empty()) {
      out += line;
      out += '\n';
    }
  }
}

std::string define_lines(const ShaderSpec& spec) {
  std::string out;
  for (const Define& define : spec.defines) out += text("#define ", define.name, " ", define.value, "\n");
  return out;
}

}  // namespace

std::string ShaderSpec::key() const { return text(file, "\n", define_lines(*this), statements); }

std::string shader_text(const ShaderSpec& spec) {
  std::string out = "#version 300 es\n" + define_lines(spec);
  std::string prologue;
  const std::string_view source = file_text(spec.file);
  expand(source, spec, out, source.find(kCopyUniforms) != std::string_view::npos ? &prologue : nullptr);
  return out;
}

}  // namespace convlet::webgl
