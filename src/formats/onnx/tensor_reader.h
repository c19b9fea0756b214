// Reads a TensorProto, from whichever field or external file holds its elements.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

class TensorReader {
 public:
  // With null, no elements are read, and only the locations are collected.
  explicit TensorReader(const std::map<std::string, std::vector<uint8_t>>* external) : external_(external) {}

  Tensor read(std::string_view message);
  const std::set<std::string>& locations() const { return locations_; }

 private:
  struct Extent {
    std::string location;
    uint64_t offset = 0;
  };

  static void read_extent(std::string_view entry, Extent& extent);
  void read_external(Tensor& tensor, const Extent& extent, uint64_t size);

  const std::map<std::string, std::vector<uint8_t>>* external_;
  std::set<std::string> locations_;
  uint64_t total_size_ = 0;
};

}  // namespace convlet::onnx
