#include "bindings/convert.h"

namespace convlet::bindings {

val tensor_to_js(const Shape& shape, std::span<const float> values) {
    val tensor = val::object();
    tensor.set("data", typed_array(values));
    tensor.set("shape", array_to_js(shape));
    return tensor;
}

std::vector<val> elements(const val& array) { return emscripten::vecFromJSArray<val>(array); }

std::vector<std::string> strings_from_js(const val& array) { return emscripten::vecFromJSArray<std::string>(array); }

std::vector<std::string> keys(const val& object) {
    return strings_from_js(val::global("Object").call<val>("keys", object));
}

}  // namespace convlet::bindings
