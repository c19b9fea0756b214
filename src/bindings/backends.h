// Makes a back end from its name. No other part of the engine lists the back ends.
#pragma once

#include <emscripten/val.h>

#include "backend/backend.h"

namespace convlet::bindings {

// `options` may have `threads` and `halfPrecision`.
BackendOptions backend_options_from_js(const emscripten::val& options);

std::unique_ptr<Backend> make_backend(std::string_view name, const BackendOptions& options);

}  // namespace convlet::bindings
