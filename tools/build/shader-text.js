// Turns GLSL files into the C++ source that defines convlet::webgl::shader_source.

/** Removes comments and indentation. Every line keeps its number. */
export function stripShader(text) {
  return text
    .replace(/\/\/.*|\/\*[^]*?\*\//g, (comment) => ` ${comment.replace(/[^\n]/g, '')}`)
    .split('\n')
    .map((line) => line.trim())
    .join('\n');
}

/** `shaders` is a list of [path, text]. */
export function shaderTable(shaders) {
  const cases = shaders.map(
    ([path, text]) => `  if (path == ${JSON.stringify(path)}) return R"glsl(${stripShader(text)})glsl";\n`,
  );
  return `// Generated from shaders/ by tools/build/embed-shaders.js.
#include "backend/webgl/shader_source.h"

std::string_view convlet::webgl::shader_source([[maybe_unused]] std::string_view path) {
${cases.join('')}  return {};
}
`;
}
