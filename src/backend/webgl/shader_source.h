// The text of the files in shaders/. The build generates the definition (tools/build/embed-shaders.js).
#pragma once

#include <string_view>

namespace convlet::webgl {

// The shader at `path`, relative to shaders/ (such as "conv.glsl"), or an empty view if there is none.
// Comments and indentation are stripped; lines keep their numbers, so a driver's error points into the file.
std::string_view shader_source(std::string_view path);

}  // namespace convlet::webgl
