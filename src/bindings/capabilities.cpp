// What the engine reports about itself: its operators and its heap.
#include <emscripten/bind.h>
#include <malloc.h>
#include <sanitizer/allocator_interface.h>

#include "bindings/convert.h"
#include "formats/onnx/operator.h"

namespace convlet::bindings {
namespace {

val supported_operators() {
  val names = val::array();
  for (const onnx::Operator* op : onnx::all_operators()) names.call<void>("push", std::string(op->name));
  val table = val::object();
  table.set("names", names);
  table.set("oldestOpset", onnx::kOldestFullOpset);
  table.set("newestOpset", onnx::kNewestOpset);
  return table;
}

double heap_bytes() {
#if __has_feature(address_sanitizer)
  return static_cast<double>(__sanitizer_get_current_allocated_bytes());
#else
  return static_cast<double>(static_cast<size_t>(mallinfo().uordblks));
#endif
}

EMSCRIPTEN_BINDINGS(capabilities) {
  emscripten::function("supportedOperators", &supported_operators);
  emscripten::function("heapBytes", &heap_bytes);
}

}  // namespace
}  // namespace convlet::bindings
