// Walks a graph, and keeps track of where each value is.
#include "backend/webgl/lowering.h"

#include <cmath>
#include <utility>

#include "graph/error.h"

namespace convlet::webgl {
namespace {

// These follow from how GPUs work, and are not tuned to a driver.
constexpr int kEnoughFragments = 1 << 15;  // to keep a large GPU busy
constexpr int kShortSum = 32;              // not worth a second pass
constexpr int kWideImage = 1 << 13;        // texels, which at eight to a fragment leave a thousand fragments
constexpr int kLargeTensor = 1 << 17;      // texels, at which a few more draws cost nothing
// A step can count as four iterations: those of a filter gradient's nested loops, over an image one pixel wide.
constexpr int kLongestChunk = kMaxIterations / 4;

// Statistics and other vectors cost no memory to speak of, and overflow a half float most easily.
bool is_activation(const Shape& shape) { return rank(shape) > 2 && element_count(shape, 1, rank(shape) - 1) > 1; }

// Shaders compute in floats, which hold a Bool or a Uint8 exactly. Those can be moved, and cast where no element
// changes. The one Uint32 is the key of random numbers, whose shader reads its bytes.
bool supports_types(const Graph& graph, const Node& node) {
  const auto fits_a_float = [&](ValueId value) {
    const ElementType type = graph.element_type(value);
    return type == ElementType::Float || type == ElementType::Bool || type == ElementType::Uint8;
  };
  const ValueType& result = graph.type(node.outputs[0]);
  if (std::holds_alternative<op::Random>(node.op)) return true;
  if (is_source(node.op) && result.element == ElementType::Uint32) return element_count(result.shape) == 1;
  if (!std::ranges::all_of(node.inputs, fits_a_float) || !std::ranges::all_of(node.outputs, fits_a_float)) return false;
  if (const auto* cast = std::get_if<op::Cast>(&node.op)) return cast->is_exact;
  if (result.element == ElementType::Float) return true;
  const auto* map = std::get_if<op::Map>(&node.op);
  return map != nullptr ? map->expression.code.size() == 1 : !std::holds_alternative<op::Reduce>(node.op);
}

}  // namespace

// More than the square root would make the second pass longer than the first.
int chunk_count(int steps, int64_t fragments) {
  if (steps <= kShortSum) return 1;
  const int wanted = std::min<int64_t>(divide_up<int64_t>(kEnoughFragments, fragments), std::sqrt(steps));
  const int chunks = std::max(wanted, divide_up(steps, kLongestChunk));
  return divide_up(steps, divide_up(steps, chunks));
}

void RenderPass::define(const char* name, int value) { shader.defines.push_back({name, value}); }

void RenderPass::set(const char* name, std::vector<int> values) {
  values.resize(round_up(values.size(), kLanes));
  uniforms.push_back({name, std::move(values)});
}

TextureLayout own_layout(Matrix matrix, int planes, const Limits& limits) {
  const std::optional<TextureLayout> layout = choose_layout(matrix, planes, limits);
  if (!layout) {
    fail("OUT_OF_MEMORY", "A tensor of ", int64_t{matrix.rows} * matrix.channels,
         " values does not fit in this GPU's textures. Use a smaller batch or image, or the wasm back end.");
  }
  return *layout;
}

bool can_lower(const Graph& graph, const Node& node, const Limits& limits) {
  if (!supports_types(graph, node)) return false;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const ValueId value : *values) {
      if (!choose_layout(matrix_of(graph.shape(value)), 1, limits)) return false;
    }
  }
  if (const auto* resample = std::get_if<op::Resample>(&node.op)) {
    return resample_iterations(*resample, graph.shape(node.inputs[0])) <= kMaxIterations;
  }
  const bool takes_indices =
      std::holds_alternative<op::Gather>(node.op) || std::holds_alternative<op::Scatter>(node.op);
  return !takes_indices && window_iterations(graph, node) <= kMaxIterations;
}

RenderPlan lower(const Graph& graph, const Limits& limits, bool half_precision) {
  return Lowering(graph, limits, half_precision).run();
}

Lowering::Lowering(const Graph& graph, const Limits& limits, bool half_precision)
    : graph_(graph),
      limits_(limits),
      half_precision_(half_precision && graph.updates.empty()),
      tensors_(graph.value_count()),
      partials_(graph.value_count()),
      uses_(graph.use_counts()),
      updated_(graph.value_count(), -1) {
  for (const Update& update : graph.updates) updated_[update.value] = update.variable;
}

const Shape& Lowering::shape(ValueId value) const {
  static const Shape kWord{sizeof(uint32_t)};
  return graph_.element_type(value) == ElementType::Uint32 ? kWord : graph_.shape(value);
}

// The size of one image decides, so that a new batch size keeps its shaders.
int Lowering::wide_targets(const Shape& images) const {
  const bool is_large = element_count(images, 1, rank(images)) / kLanes >= kWideImage;
  return is_large || !graph_.updates.empty() ? limits_.targets : targets();
}

RenderPlan Lowering::run() && {
  for (int at = 0; at < graph_.node_count(); ++at) {
    const size_t first_pass = render_plan_.passes.size();
    lower_node(graph_.nodes()[at]);
    for (RenderPass& pass : std::span(render_plan_.passes).subspan(first_pass)) pass.node = at;
  }
  for (const ValueId value : graph_.outputs) {
    render_plan_.outputs.push_back(read(value));
    render_plan_.outputs.back().is_read_as_bytes = graph_.element_type(value) != ElementType::Float;
    render_plan_.storages[render_plan_.outputs.back().storage].format = TexelFormat::Float;
  }
  finish_updates();
  find_lifetimes();
  if (graph_.updates.empty()) spread_large_tensors();
  for (RenderPass& pass : render_plan_.passes) define_texel_access(pass);
  return std::move(render_plan_);
}

void Lowering::lower_node(const Node& node) {
  const ValueId value = node.outputs[0];
  const Matrix matrix = matrix_of(shape(value));
  const TexelFormat source_format =
      graph_.element_type(value) == ElementType::Float ? TexelFormat::Float : byte_format(matrix.channels);
  std::visit(
      [&]<class T>(const T& op) {
        if constexpr (std::is_same_v<T, op::Input>) {
          tensors_[value] = add_storage({.matrix = matrix, .format = source_format});
          render_plan_.inputs.push_back(tensors_[value]);
        } else if constexpr (std::is_same_v<T, op::Constant>) {
          tensors_[value] = constant(matrix, op.values, source_format);
        } else if constexpr (std::is_same_v<T, op::Variable>) {
          tensors_[value] = add_storage({.kind = Storage::Kind::Variable, .matrix = matrix, .variable = op.index});
        } else if constexpr (std::is_same_v<T, op::Cast>) {
          alias(node.inputs[0], value);
        } else if constexpr (std::is_same_v<T, op::Reshape>) {
          lower_reshape(node.inputs[0], value);
        } else if constexpr (std::is_same_v<T, op::Gather> || std::is_same_v<T, op::Scatter> ||
                             std::is_same_v<T, op::TopK>) {
          expect(false, "only supported nodes are compiled");
        } else {
          lower_op(*this, node, op);
        }
      },
      node.op);
}

void Lowering::alias(ValueId from, ValueId to) {
  partials_[to] = take_partials(from);
  if (!partials_[to]) tensors_[to] = read_operand(from);
}

// A reshape is free if it keeps the rows, or if it regroups whole texels within a single plane.
void Lowering::lower_reshape(ValueId from, ValueId to) {
  const Matrix before = matrix_of(shape(from));
  const Matrix after = matrix_of(shape(to));
  // A vector's length may be the batch size. Another batch size may then need a copy, so its shader is compiled now.
  const bool has_vector = rank(shape(from)) < 2 || rank(shape(to)) < 2;
  if (has_vector) precompile(reshape_pass({}, {}, false));
  if (before == after) return alias(from, to);
  const bool whole = before.channels % kLanes == 0 && after.channels % kLanes == 0;
  const StoredTensor source = read(from);
  if (whole && storage(source).planes == 1) {
    render_plan_.storages[source.storage].flat = true;
    tensors_[to] = {source.storage, after};
    // At another batch size the source may be partial sums in several planes, which need a copy.
    if (!has_vector && graph_.made_by<op::MatMul>(from)) precompile(reshape_pass({}, {}, true));
  } else {
    add(reshape_pass(source, write(to), whole && !has_vector));
  }
}

StoredTensor Lowering::read_operand(ValueId value) {
  if (const std::optional<PartialResults> partials = std::exchange(partials_[value], std::nullopt)) {
    const Matrix matrix = matrix_of(shape(value));
    RenderPass pass = map_pass(partials, matrix);
    attach_expression(*this, pass, Expression::identity(), shape(value), {}, 0);
    if (partials->chunks == 1 && (partials->padding == 0 || partials->section == matrix.rows)) {
      tensors_[value] = {partials->tensor.storage, matrix};
      pass.targets.emplace_back();
      precompile(std::move(pass));
    } else {
      pass.targets = {write(value)};
      add(std::move(pass));
    }
  }
  return tensors_[value];
}

StoredTensor Lowering::read(ValueId value) {
  if (holds_bytes(storage(read_operand(value)).format)) {
    RenderPass pass = map_pass(std::nullopt, {});
    attach_expression(*this, pass, Expression::identity(), shape(value), {&value, 1});
    pass.targets = {write(value)};
    add(std::move(pass));
  }
  return tensors_[value];
}

StoredTensor Lowering::read_flat(ValueId value) {
  const StoredTensor tensor = read(value);
  if (storage(tensor).planes > 1) add(reshape_pass(tensor, tensors_[value] = scratch(tensor.matrix), true));
  render_plan_.storages[tensors_[value].storage].flat = true;
  return tensors_[value];
}

StoredTensor Lowering::write(ValueId value, int planes) {
  const Matrix matrix = matrix_of(shape(value));
  if (is_update(value) && planes == 1) return tensors_[value] = next_variable(updated_[value], matrix);
  const bool halves = half_precision_ && is_activation(shape(value)) && !graph_.made_by<op::Reduce>(value);
  const TexelFormat format = halves ? TexelFormat::Half : TexelFormat::Float;
  return tensors_[value] = add_storage({.matrix = matrix, .format = format, .planes = planes});
}

StoredTensor Lowering::scratch(Matrix matrix, int planes) { return add_storage({.matrix = matrix, .planes = planes}); }

StoredTensor Lowering::constant(Matrix matrix, SharedBytes values, TexelFormat format) {
  return add_storage(
      {.kind = Storage::Kind::Constant, .matrix = matrix, .format = format, .values = std::move(values)});
}

StoredTensor Lowering::next_variable(int index, Matrix matrix) {
  return add_storage({.kind = Storage::Kind::NextVariable, .matrix = matrix, .variable = index});
}

StoredTensor Lowering::add_storage(Storage storage) {
  render_plan_.storages.push_back(std::move(storage));
  return {static_cast<int>(render_plan_.storages.size()) - 1, render_plan_.storages.back().matrix};
}

void Lowering::add(RenderPass pass) {
  if (pass.targets.size() > 1) {
    for (const StoredTensor& target : pass.targets) render_plan_.storages[target.storage].exact = true;
  }
  render_plan_.passes.push_back(std::move(pass));
}

void Lowering::precompile(RenderPass pass) {
  pass.define("SOURCES", static_cast<int>(pass.sources.size()));
  pass.define("TARGETS", 1);
  pass.define("PAGED", 0);
  render_plan_.precompiled_shaders.push_back(std::move(pass.shader));
}

void Lowering::define_texel_access(RenderPass& pass) const {
  const bool paged = std::ranges::any_of(pass.sources, [&](const StoredTensor& source) {
    return own_layout(storage(source).matrix, storage(source).planes, limits_).paged();
  });
  pass.define("SOURCES", static_cast<int>(pass.sources.size()));
  pass.define("TARGETS", pass.tiled ? storage(pass.targets[0]).planes : static_cast<int>(pass.targets.size()));
  pass.define("PAGED", paged);
}

void Lowering::defer(ValueId value, const PartialResults& partials) { partials_[value] = partials; }

std::optional<PartialResults> Lowering::take_partials(ValueId value) {
  return uses_[value] == 1 ? std::exchange(partials_[value], std::nullopt) : std::nullopt;
}

// Copies the updates that could not be written in place.
void Lowering::finish_updates() {
  for (const Update& update : graph_.updates) {
    const StoredTensor tensor = read(update.value);
    RenderPass copy = reshape_pass(tensor, {}, true);
    if (storage(tensor).kind == Storage::Kind::NextVariable && storage(tensor).variable == update.variable) {
      const Op& op = graph_.producer(update.value).op;
      if (!std::holds_alternative<op::Map>(op)) precompile(std::move(copy));
    } else {
      copy.targets = {next_variable(update.variable, tensor.matrix)};
      add(std::move(copy));
    }
  }
}

// The lifetimes in a Plan cannot be used: they leave out partial sums, and assume that no reshape copies.
void Lowering::find_lifetimes() {
  auto& [storages, passes, inputs, outputs, precompiled_shaders] = render_plan_;
  const int count = static_cast<int>(passes.size());
  for (const StoredTensor& input : inputs) storages[input.storage].first = storages[input.storage].last = -1;
  for (int at = 0; at < count; ++at) {
    for (const StoredTensor& target : passes[at].targets)
      storages[target.storage].first = storages[target.storage].last = at;
    for (const StoredTensor& source : passes[at].sources) storages[source.storage].last = at;
  }
  for (const StoredTensor& output : outputs) storages[output.storage].last = count;
}

// Gives large tensors as many planes as a convolution's output has, so that the two can take turns in one texture.
// Their passes then draw each plane on its own. Training keeps most tensors to the end, and would gain little.
void Lowering::spread_large_tensors() {
  for (Storage& storage : render_plan_.storages) {
    if (storage.kind == Storage::Kind::Working && !storage.flat && !storage.exact && !holds_bytes(storage.format) &&
        storage.planes == 1 && storage.matrix.positions(1) >= kLargeTensor &&
        storage.matrix.rows >= 16 * limits_.targets && choose_layout(storage.matrix, limits_.targets, limits_)) {
      storage.planes = limits_.targets;
    }
  }
}

}  // namespace convlet::webgl
