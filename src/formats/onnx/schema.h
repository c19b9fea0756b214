// The field numbers of onnx.proto that the reader and the writer use.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace convlet::onnx::schema {

namespace model {
enum : uint8_t {
  kIrVersion = 1,
  kProducerName = 2,
  kModelVersion = 5,
  kGraph = 7,
  kOpsetImport = 8,
  kMetadata = 14,
  kTrainingInfo = 20,
  kFunction = 25
};
inline constexpr std::array kAnnotations{4, 6};  // domain, doc_string
}  // namespace model
namespace function {
enum : uint8_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kNode = 7,
  kOpsetImport = 9,
  kDomain = 10,
  kDefaultAttribute = 11,
  kOverload = 13
};
}
namespace opset {
enum : uint8_t { kDomain = 1, kVersion = 2 };
}
namespace entry {
enum : uint8_t { kKey = 1, kValue = 2 };
}
namespace training {
enum : uint8_t { kAlgorithm = 2 };
}
namespace graph {
enum : uint8_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kSparseInitializer = 15 };
// doc_string, value_info, quantization_annotation, metadata_props
inline constexpr std::array kAnnotations{10, 13, 14, 16};
}  // namespace graph
namespace node {
enum : uint8_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8 };
inline constexpr std::array kAnnotations{6, 9};  // doc_string, metadata_props
}  // namespace node
namespace attribute {
enum : uint8_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kType = 20,
  kReference = 21
};
// An attribute's `type` is the number of the field that holds its value, minus one.
constexpr int type_of(int field) { return field - 1; }
}  // namespace attribute
namespace tensor {
enum : uint8_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};
inline constexpr std::array kAnnotations{12, 16};  // doc_string, metadata_props
}  // namespace tensor
namespace value_info {
enum : uint8_t { kName = 1, kType = 2 };
inline constexpr std::array kAnnotations{3, 4};  // doc_string, metadata_props
}  // namespace value_info
namespace type {
enum : uint8_t { kTensorType = 1 };
inline constexpr std::array kAnnotations{6};  // denotation
}  // namespace type
namespace tensor_type {
enum : uint8_t { kElementType = 1, kShape = 2 };
}
namespace shape {
enum : uint8_t { kDimension = 1 };
}
namespace dimension {
enum : uint8_t { kValue = 1, kSymbol = 2 };
inline constexpr std::array kAnnotations{3};  // denotation
}  // namespace dimension

// The name of the graph in training_info whose initializers are Convlet's training state.
inline constexpr std::string_view kTrainingStateGraph = "convlet.training_state";

}  // namespace convlet::onnx::schema
