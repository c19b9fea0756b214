// Turns a file in shaders/ into GLSL for one specialisation.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convlet::webgl {

struct Define {
  std::string_view name;
  int value = 0;
};

// Nothing in here may depend on the batch size.
struct ShaderSpec {
  std::string_view file;
  std::vector<Define> defines;
  std::string statements;

  // Equal for equal shaders, and far shorter than their text.
  std::string key() const;
};

// Adds the version and the defines, and expands four directives:
//   #include "path"     a file, by its path in shaders/
//   #pragma statements  the spec's statements
//   #pragma unroll      the `for (int i = 0; i < COUNT; ++i) {` block that follows, as one block for each i. COUNT is a
//                       number or a define. GLSL cannot ask for this, and on drivers that leave such a loop alone the
//                       arrays that it indexes go to memory. It also makes i a constant, which may index samplers.
//   #pragma copy_uniforms
//                       at the start of main(): copies each vector uniform to a variable. For shaders with loops, in
//                       which some drivers would load, and bounds-check, a uniform at every use.
std::string shader_text(const ShaderSpec& spec);

}  // namespace convlet::webgl
