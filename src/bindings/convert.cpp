#include "bindings/convert.h"

#include <cmath>
#include <optional>

namespace convlet::bindings {

namespace {

val data_to_js(ElementType type, Bytes bytes) {
  if (type == ElementType::Float) return typed_array(view_as<float>(bytes));
  if (element_size(type) == 8) return typed_array(view_as<int64_t>(bytes));
  return element_size(type) == 4 ? typed_array(view_as<int32_t>(bytes)) : typed_array(view_as<uint8_t>(bytes));
}

}  // namespace

val bytes_of(const val& array) {
  return val::global("Uint8Array").new_(array["buffer"], array["byteOffset"], array["byteLength"]);
}

val tensor_to_js(const ValueType& type, Bytes bytes) {
  val tensor = val::object();
  tensor.set("data", data_to_js(type.element, bytes));
  tensor.set("shape", array_to_js(type.shape));
  return tensor;
}

std::vector<val> elements(const val& array) { return emscripten::vecFromJSArray<val>(array); }

std::vector<std::string> strings_from_js(const val& array) { return emscripten::vecFromJSArray<std::string>(array); }

val cursor_to_js(const Cursor& cursor) {
  val object = val::object();
  object.set("step", static_cast<double>(cursor.step));
  object.set("epoch", static_cast<double>(cursor.epoch));
  object.set("position", static_cast<double>(cursor.position));
  std::optional<double> total;
  double accuracy = NAN;
  val losses = val::array();
  for (const LossTally& tally : cursor.tallies) {
    val figures = val::object();
    const double loss = tally.weight > 0 ? tally.loss / tally.weight : 0;
    figures.set("loss", loss);
    figures.set("accuracy", tally.correct / tally.predictions);
    losses.call<void>("push", figures);
    total = total.value_or(0) + loss;
    if (std::isnan(accuracy)) accuracy = tally.correct / tally.predictions;
  }
  object.set("loss", total.value_or(NAN));
  object.set("accuracy", accuracy);
  object.set("losses", losses);
  return object;
}

val facts_to_js(const Executable& executable) {
  val object = val::object();
  object.set("flops", executable.flops());
  object.set("fallbackShare", executable.fallback_share());
  object.set("workingBytes", static_cast<double>(executable.working_bytes()));
  object.set("missingBytes", static_cast<double>(executable.missing_bytes()));
  return object;
}

std::map<std::string, std::vector<uint8_t>> files_from_js(const val& entries) {
  std::map<std::string, std::vector<uint8_t>> files;
  for (const val& entry : elements(entries)) files[entry[0].as<std::string>()] = vector_from_js<uint8_t>(entry[1]);
  return files;
}

}  // namespace convlet::bindings
