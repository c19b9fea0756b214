// Reads ONNX files. A damaged one is refused before anything large is allocated; one that is valid but cannot run here
// is read, so that inspect.h can list all that it lacks.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// A call of one of the model's local functions is read as that function's nodes.
// `external` has the contents of each of external_files(file).
Model read_model(std::span<const uint8_t> file, const std::map<std::string, std::vector<uint8_t>>& external = {});

// The files that hold the model's external data, as paths relative to its folder. Refuses a path that leaves it.
std::vector<std::string> external_files(std::span<const uint8_t> file);

}  // namespace convlet::onnx
