#include "formats/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>

#include "formats/onnx/schema.h"
#include "formats/onnx/wire.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

// The engine also holds the weights in its own layout, and its memory ends at 4 GiB.
constexpr uint64_t kMaxStoredBytes = uint64_t{1} << 30;
constexpr size_t kLongestReportedShape = 64;

// The path will be resolved as a file or as a URL, so what either would treat specially is refused.
void check_location(const std::string& location) {
  const auto is_special = [](unsigned char c) {
    return c < ' ' || std::string_view("\\:%?#").find(c) != std::string_view::npos;
  };
  if (location.empty() || location[0] == '/' || location[0] == ' ' || location.back() == ' ' ||
      text("/", location, "/").find("/../") != std::string::npos ||
      std::any_of(location.begin(), location.end(), is_special)) {
    fail("INVALID_MODEL", "The external data path \"", location,
         "\" is refused: it must be a plain relative path inside the model's folder.");
  }
}

Shape shape_of(const std::string& name, const std::vector<int64_t>& sizes) {
  if (sizes.size() > kLongestReportedShape) {
    fail("LIMIT_EXCEEDED", "Tensor \"", name, "\" has more than ", kLongestReportedShape, " axes; the limit is ",
         kMaxRank, ".");
  }
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(static_cast<int>(std::clamp<int64_t>(size, -1, kMaxElements + 1)));
  try {
    check_shape(shape);
  } catch (const Error& error) {
    throw Error(error.code() == "SHAPE_MISMATCH" ? "INVALID_MODEL" : error.code(),
                text("Tensor \"", name, "\": ", error.message()));
  }
  return shape;
}

}  // namespace

Tensor TensorReader::read(std::string_view message) {
  using namespace schema::tensor;
  Tensor tensor{.type = ElementType::Undefined};
  std::vector<int64_t> sizes;
  Extent extent;
  bool is_external = false;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kDims:
        field.append_integers(sizes, kLongestReportedShape);
        break;
      case kDataType:
        tensor.type = element_type(field.integer());
        break;
      case kName:
        tensor.name = field.bytes();
        break;
      case kExternalData:
        read_extent(field.bytes(), extent);
        break;
      case kDataLocation:
        is_external = field.integer() == 1;
        break;
      default:
        break;
    }
  }
  tensor.annotations = select_fields(message, kAnnotations);
  tensor.shape = shape_of(tensor.name, sizes);
  const int width = element_size(tensor.type);
  const uint64_t size = uint64_t{1} * element_count(tensor.shape) * width;
  total_size_ += size;
  if (total_size_ > kMaxStoredBytes) fail("LIMIT_EXCEEDED", "The model's tensors take more than the limit of 1 GiB.");
  if (is_external) {
    check_location(extent.location);
    locations_.insert(extent.location);
  }
  // A tensor of an unsupported type stays empty; inspection reports it.
  if (external_ == nullptr || width == 0) return tensor;
  if (is_external) {
    read_external(tensor, extent, size);
    return tensor;
  }
  for (Fields field(message); field.next() && tensor.bytes.size() <= size;) {
    const uint64_t number = field.number();
    if (number == kRawData || number == kFloatData || number == kDoubleData) {
      const std::string_view bytes = number == kRawData ? field.bytes() : field.fixed();
      const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
      tensor.bytes.insert(tensor.bytes.end(), first, first + bytes.size());
    } else if (number == kInt32Data || number == kInt64Data || number == kUint64Data) {
      // Narrower types, and the bits of float16, are the low bytes of these numbers.
      std::vector<int64_t> values;
      field.append_integers(values, element_count(tensor.shape));
      for (const int64_t value : values) {
        for (int byte = 0; byte < width; ++byte) tensor.bytes.push_back(static_cast<uint8_t>(value >> (8 * byte)));
      }
    }
  }
  if (tensor.bytes.size() != size) {
    fail("INVALID_MODEL", "The model is damaged: tensor \"", tensor.name, "\" of shape ", tensor.shape, " needs ", size,
         " bytes, but has ", tensor.bytes.size(), ".");
  }
  return tensor;
}

// The entry "length" is not needed: the shape gives it.
void TensorReader::read_extent(std::string_view entry, Extent& extent) {
  const std::string_view key = nested(entry, schema::entry::kKey);
  const std::string_view value = nested(entry, schema::entry::kValue);
  if (key == "location") extent.location = value;
  if (key != "offset") return;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), extent.offset);
  if (error != std::errc() || end != value.data() + value.size()) {
    fail("INVALID_MODEL", "The external data offset \"", value, "\" is not a number of bytes.");
  }
}

void TensorReader::read_external(Tensor& tensor, const Extent& extent, uint64_t size) {
  const auto file = external_->find(extent.location);
  if (file == external_->end()) {
    fail("IO_ERROR", "The model keeps its weights in \"", extent.location,
         "\". Load it by a path or URL, with that file beside it.");
  }
  const std::vector<uint8_t>& bytes = file->second;
  if (extent.offset > bytes.size() || size > bytes.size() - extent.offset) {
    fail("INVALID_MODEL", "\"", extent.location, "\" is truncated, or belongs to another model: it has ", bytes.size(),
         " bytes, but tensor \"", tensor.name, "\" needs ", size, " from offset ", extent.offset, ".");
  }
  const uint8_t* first = bytes.data() + extent.offset;
  tensor.bytes.assign(first, first + size);
}

}  // namespace convlet::onnx
