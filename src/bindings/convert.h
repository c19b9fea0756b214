// Copies between JavaScript values and the engine's. Nothing returned is a view of wasm memory, which may move.
#pragma once

#include <emscripten/val.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/shape.h"
#include "runtime/checkpoint.h"
#include "runtime/executable.h"

namespace convlet::bindings {

using emscripten::val;

// Copies an array or typed array of the same length into `target`.
template <class T>
void copy_from_js(const val& array, std::span<T> target) {
  val(emscripten::typed_memory_view(target.size(), target.data())).call<void>("set", array);
}

template <class T>
std::vector<T> vector_from_js(const val& array) {
  std::vector<T> values(array["length"].as<size_t>());
  copy_from_js<T>(array, values);
  return values;
}

// A typed array that owns a copy of the values.
template <class T>
val typed_array(std::span<const T> values) {
  const val view(emscripten::typed_memory_view(values.size(), values.data()));
  return view["constructor"].new_(view);  // slice() would clear its result first
}

// A JavaScript Array.
template <class Range>
val array_to_js(const Range& values) {
  val array = val::array();
  for (const auto& value : values) array.call<void>("push", value);
  return array;
}

// The memory of a typed array of any kind, as a Uint8Array.
val bytes_of(const val& array);

// { data, shape }. The data are a Float32Array, or by the size of their integers a Uint8Array, an Int32Array or a
// BigInt64Array.
val tensor_to_js(const ValueType& type, Bytes bytes);

val cursor_to_js(const Cursor& cursor);
val facts_to_js(const Executable& executable);

std::vector<val> elements(const val& array);
std::vector<std::string> strings_from_js(const val& array);

// From a list of [name, bytes].
std::map<std::string, std::vector<uint8_t>> files_from_js(const val& entries);

}  // namespace convlet::bindings
