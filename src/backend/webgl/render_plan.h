// A plan in this back end's terms: render passes, each of which runs one shader over its targets, and the storage
// between them. It is plain data, made without a GL call.
#pragma once

#include <span>
#include <vector>

#include "backend/webgl/layout.h"
#include "backend/webgl/shader_text.h"
#include "backend/webgl/texture.h"
#include "graph/fusion.h"
#include "graph/plan.h"

namespace convlet::webgl {

// Data that need a texture, either permanently or for a part of the run.
struct Storage {
  enum class Kind : uint8_t { Working, Constant, Variable, NextVariable };

  Kind kind = Kind::Working;
  Matrix matrix;
  TexelFormat format = TexelFormat::Float;
  int planes = 1;
  // Whether it must have a single plane: because it is a filter, or is also read with rows of another length.
  bool flat = false;
  // Its texture must be no larger than it needs, because all the targets of a pass must be of one size.
  bool exact = false;
  // The passes during which it is live. Inputs start at -1, and outputs end past the last pass.
  int first = 0;
  int last = 0;
  int variable = 0;
  SharedBytes values;  // of a constant
};

// Reshapes may give several tensors one storage.
struct StoredTensor {
  int storage = -1;
  Matrix matrix;
  // For an output: each lane holds one byte of the result, and not a float.
  bool is_read_as_bytes = false;
};

// An ivec4, or an array of them.
struct Uniform {
  const char* name = nullptr;
  std::vector<int> values;
};

struct RenderPass {
  ShaderSpec shader;
  std::vector<StoredTensor> sources;
  std::vector<StoredTensor> targets;
  // A fragment writes all planes of the one target.
  bool tiled = false;
  std::vector<Uniform> uniforms;
  std::vector<float> literals;
  // About how many texels a fragment reads, which decides how many fragments one draw may take on.
  int64_t fetches = 1;
  // The position of the node that it belongs to.
  int node = 0;

  void define(const char* name, int value);
  void set(const char* name, std::vector<int> values);
};

struct RenderPlan {
  std::vector<Storage> storages;
  std::vector<RenderPass> passes;
  std::vector<StoredTensor> inputs;
  std::vector<StoredTensor> outputs;
  // Shaders that the same graph may need at another batch size, to be compiled along with the others.
  std::vector<ShaderSpec> precompiled_shaders;
};

// So that one shader can hold any node: WebGL2 guarantees 16 samplers and 4 draw buffers.
inline constexpr FusionLimits kFusionLimits{.inputs = 8, .results = 4, .instructions = 64};

// Whether a shader computes this gradient of a convolution faster from the winners of the max pool behind it.
bool gains_from_winners(const Graph& graph, const Node& gradient, const Window& pool);

// Whether the node's tensors have types and sizes that textures can hold, and its shader within a fragment's limits.
bool can_lower(const Graph& graph, const Node& node, const Limits& limits);

RenderPlan lower(const Graph& graph, const Limits& limits, bool half_precision);

// The layout of a storage in a texture of its own. Fails with OUT_OF_MEMORY if there is none.
TextureLayout own_layout(Matrix matrix, int planes, const Limits& limits);

}  // namespace convlet::webgl
