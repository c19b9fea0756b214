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

val cursor_to_js(const Cursor& cursor) {
  val object = val::object();
  object.set("step", static_cast<double>(cursor.step));
  object.set("epoch", static_cast<double>(cursor.epoch));
  object.set("position", static_cast<double>(cursor.position));
  object.set("loss", cursor.tally.loss / cursor.tally.weight);
  object.set("accuracy", cursor.tally.correct / cursor.tally.predictions);
  return object;
}

val facts_to_js(const Executable& executable) {
  val object = val::object();
  object.set("flops", executable.flops());
  object.set("fallbackShare", executable.fallback_share());
  object.set("workingBytes", static_cast<double>(executable.working_bytes()));
  return object;
}

std::map<std::string, std::vector<uint8_t>> files_from_js(const val& entries) {
  std::map<std::string, std::vector<uint8_t>> files;
  for (const val& entry : elements(entries)) files[entry[0].as<std::string>()] = vector_from_js<uint8_t>(entry[1]);
  return files;
}

}  // namespace convlet::bindings
