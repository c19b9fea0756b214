// Render passes for convolution, max pooling and their gradients.
#include "backend/webgl/lowering.h"

namespace convlet::webgl {
namespace {

// As in shaders/include/conv_forms.glsl.
enum class ConvForm : uint8_t { Blocks, Depthwise, Scattered, Sliding };

// Wider filter rows would hold more image texels than a GPU has registers for.
constexpr int kMaxSharedTaps = 7;
// A filter gradient's chunks are rounded up to whole lines only up to this length, to stay within kMaxIterations.
constexpr int kLongestLine = 1024;

// The channels of one group.
struct Grouping {
  int inputs = 1;
  int outputs = 1;
  ConvForm form = ConvForm::Blocks;

  Grouping(const Shape& filter, int groups) : inputs(filter[2]), outputs(filter[3] / groups) {
    if (groups == 1 || (inputs % kLanes == 0 && outputs % kLanes == 0)) return;
    form = inputs == 1 && outputs == 1 ? ConvForm::Depthwise : ConvForm::Scattered;
  }

  // The shaders count blocks in slices, and other forms in channels.
  int units(int channels) const { return form == ConvForm::Blocks ? divide_up(channels, kLanes) : channels; }
};

int64_t tap_count(const Window& window) { return int64_t{window.y.size} * window.x.size; }

bool is_strided(const Window& window) { return window.y.stride > 1 || window.x.stride > 1; }

// The most windows that reach over one input pixel.
int64_t overlap_count(const Window& window) {
  const auto along = [](const WindowAxis& axis) {
    return std::min<int64_t>(int64_t{axis.size - 1} * axis.dilation / axis.stride + 1, axis.output);
  };
  return along(window.y) * along(window.x);
}

// Sets the uniforms of window.glsl, for a pass that iterates over the window's outputs or over its inputs.
void set_window(RenderPass& pass, const Window& window, bool over_inputs) {
  const auto& [y, x] = window;
  pass.define("DILATED", over_inputs && (x.dilation > 1 || y.dilation > 1));
  pass.set("images", over_inputs ? std::vector{x.input, y.input, x.output, y.output}
                                 : std::vector{x.output, y.output, x.input, y.input});
  pass.set("window", {x.size, y.size, x.stride, y.stride});
  pass.set("spacing", {x.dilation, y.dilation, x.pad, y.pad});
}

// The window under which a flipped filter gives the input gradient of one at stride 1. Its padding may be negative.
WindowAxis reversed(const WindowAxis& axis) {
  return {axis.size, 1, axis.dilation, (axis.size - 1) * axis.dilation - axis.pad, axis.output, axis.input};
}

// A pass with all that conv_products.glsl needs. Its `fetches` are those of a single tap.
RenderPass products_pass(Lowering& lowering, const Node& node, std::string_view file, int groups, bool transposed) {
  const Grouping group(lowering.shape(node.inputs[1]), groups);
  RenderPass pass{{file}, {lowering.read(node.inputs[0]), lowering.read_flat(node.inputs[1])}};
  const int depth = group.units(transposed ? group.outputs : group.inputs);
  pass.define("FORM", static_cast<int>(group.form));
  pass.define("TRANSPOSED", transposed);
  pass.define("LANES", group.form == ConvForm::Blocks ? std::min(group.inputs, kLanes) : 1);
  pass.set("grouping", {depth, group.units(transposed ? group.inputs : group.outputs), group.inputs,
                        static_cast<int>(pass.sources[1].matrix.positions(1)) - 1});
  pass.fetches = 2 * kLanes * depth;
  return pass;
}

void add_tiled_conv(Lowering& lowering, const Node& node, const Window& window, int groups, const Expression& epilogue,
                    bool transposed) {
  const WindowAxis& x = window.x;
  const ConvForm form = Grouping(lowering.shape(node.inputs[1]), groups).form;
  const int pixels = form == ConvForm::Scattered ? 1 : lowering.wide_targets(lowering.shape(node.outputs[0]));
  const bool shares = x.stride == 1 && x.dilation == 1 && x.size > 1 && x.size <= kMaxSharedTaps;
  int run = shares ? pixels : 1;
  while (x.output % run != 0) run /= 2;
  // Wrapping costs a select for each product, which only a much longer run repays.
  const bool wraps =
      shares && 4 * run <= pixels && x.input == x.output && window.y.stride == 1 && window.y.input == window.y.output;
  // A pointwise window has nothing to mask, so its run may wrap for free.
  if (wraps || window.is_pointwise()) run = pixels;
  const int taps = run > 1 ? x.size : 1;

  RenderPass pass = products_pass(lowering, node, "conv.glsl", groups, transposed);
  pass.define("RUN", run);
  pass.define("WRAPS", wraps);
  pass.define("PADDED", window.is_padded());
  pass.define("RUNS", pixels / run);
  pass.define("TAPS", taps);
  pass.define("SPAN", run + taps - 1);
  set_window(pass, window, false);
  pass.fetches *= tap_count(window);
  attach_epilogue(lowering, pass, epilogue, node);
  pass.tiled = pixels > 1;
  pass.targets = {lowering.write(node.outputs[0], pixels)};
  lowering.add(std::move(pass));
}

void add_pooled_gradient(Lowering& lowering, const Node& node, Window window, const Window& pool) {
  const Shape& filter = lowering.shape(node.outputs[0]);
  const int slices = divide_up(filter[2], kLanes);
  const Matrix chunk{filter[0] * filter[1] * slices * kLanes, filter[3]};
  const int pixels = matrix_of(lowering.shape(node.inputs[1])).rows;
  const int chunks = chunk_count(pixels, chunk.positions(kLanes));
  window.y.output = pool.y.output;
  window.x.output = pool.x.output;

  RenderPass pass{{"conv_pooled_gradient.glsl"},
                  {lowering.read(node.inputs[0]), lowering.read(node.inputs[1]), lowering.read(node.inputs[2])}};
  set_window(pass, window, false);
  pass.set("chunking", {divide_up(pixels, chunks), pixels, slices});
  pass.set("pool", {pool.x.size, pool.y.size, pool.x.stride, pool.y.stride});
  pass.fetches = (2 + kLanes) * divide_up(pixels, chunks);
  pass.tiled = true;
  pass.targets = {lowering.scratch({chunks * chunk.rows, chunk.channels}, lowering.targets())};
  lowering.defer(node.outputs[0], {pass.targets[0], chunks, filter[2], slices * kLanes - filter[2]});
  lowering.add(std::move(pass));
}

}  // namespace

// A filter gradient with a single input channel is faster in the form ConvForm::Sliding.
bool gains_from_winners(const Graph& graph, const Node& gradient, const Window& pool) {
  const auto* conv = std::get_if<op::ConvFilterGradient>(&gradient.op);
  return conv != nullptr && conv->groups == 1 && graph.shape(gradient.inputs[0])[3] > 1 && pool.y.dilation == 1 &&
         pool.x.dilation == 1 && !pool.is_padded();
}

int64_t window_iterations(const Graph& graph, const Node& node) {
  // A driver may count one iteration more for each loop than the loop runs.
  if (const auto* conv = std::get_if<op::Conv>(&node.op)) {
    const Grouping group(graph.shape(node.inputs[1]), conv->groups);
    return tap_count(conv->window) * (group.units(group.inputs) + 2);
  }
  if (const auto* conv = std::get_if<op::ConvInputGradient>(&node.op)) {
    const Grouping group(graph.shape(node.inputs[1]), conv->groups);
    const int64_t taps = is_strided(conv->window) ? overlap_count(conv->window) : tap_count(conv->window);
    return taps * (group.units(group.outputs) + 4);
  }
  if (const auto* pool = std::get_if<op::MaxPool>(&node.op)) return tap_count(pool->window);
  if (const auto* pool = std::get_if<op::MaxPoolGradient>(&node.op)) return 3 * overlap_count(pool->window);
  return 0;
}

void lower_op(Lowering& lowering, const Node& node, const op::Conv& op) {
  add_tiled_conv(lowering, node, op.window, op.groups, op.epilogue, false);
}

void lower_op(Lowering& lowering, const Node& node, const op::ConvInputGradient& op) {
  if (!is_strided(op.window)) {
    add_tiled_conv(lowering, node, {reversed(op.window.y), reversed(op.window.x)}, op.groups, op.epilogue, true);
    return;
  }
  RenderPass pass = products_pass(lowering, node, "conv_strided_gradient.glsl", op.groups, true);
  set_window(pass, op.window, true);
  pass.fetches *= overlap_count(op.window);
  attach_epilogue(lowering, pass, op.epilogue, node);
  pass.targets = {lowering.write(node.outputs[0])};
  lowering.add(std::move(pass));
}

void lower_op(Lowering& lowering, const Node& node, const op::ConvFilterGradient& op) {
  if (op.pool) {
    add_pooled_gradient(lowering, node, op.window, *op.pool);
    return;
  }
  const Matrix filter = matrix_of(lowering.shape(node.outputs[0]));
  const Grouping group(lowering.shape(node.outputs[0]), op.groups);
  const WindowAxis& x = op.window.x;
  // The sliding form refills its register at the start of every line, so it pays only on long lines.
  const bool slides = group.form == ConvForm::Blocks && group.inputs == 1 && x.stride == 1 && x.dilation == 1 &&
                      x.output >= kMaxTargets;
  const bool in_blocks = group.form == ConvForm::Blocks;
  // A block's four rows must not straddle two taps, or, when sliding, two rows of the filter.
  const int section = slides ? x.size : group.inputs;
  const bool pairs = in_blocks && lowering.wide_targets(lowering.shape(node.inputs[1])) == 2 * kLanes &&
                     divide_up(section, kLanes) % 2 == 0;
  const int blocks = pairs ? 2 : 1;
  const int padded = in_blocks ? round_up(section, kLanes) : section;
  const Matrix chunk{filter.rows / section * padded, filter.channels};
  const int pixels = matrix_of(lowering.shape(node.inputs[1])).rows;
  int chunk_pixels = divide_up(pixels, chunk_count(pixels, chunk.positions(in_blocks ? blocks * kLanes : 1)));
  // Fragments that run in step wait for each other at the end of every line, so chunks hold whole lines where they can.
  if (2 * chunk_pixels >= x.output && x.output <= kLongestLine) chunk_pixels = round_up(chunk_pixels, x.output);
  const int chunks = divide_up(pixels, chunk_pixels);

  RenderPass pass{{"conv_filter_gradient.glsl"}, {lowering.read(node.inputs[0]), lowering.read(node.inputs[1])}};
  pass.define("FORM", static_cast<int>(slides ? ConvForm::Sliding : group.form));
  pass.define("DEPTH", blocks);
  pass.define("LANES", std::min(section, kLanes));
  set_window(pass, op.window, false);
  pass.set("chunking", {chunk_pixels, pixels});
  pass.set("grouping", {group.units(group.inputs), group.units(group.outputs)});
  pass.fetches = (group.form == ConvForm::Scattered ? 1 + kLanes : 1 + blocks) * chunk_pixels;
  pass.tiled = in_blocks;
  pass.targets = {lowering.scratch({chunks * chunk.rows, chunk.channels}, in_blocks ? blocks * lowering.targets() : 1)};
  lowering.defer(node.outputs[0], {pass.targets[0], chunks, section, padded - section});
  lowering.add(std::move(pass));
}

void lower_op(Lowering& lowering, const Node& node, const op::MaxPool& op) {
  const int count = static_cast<int>(node.outputs.size());
  for (int first = 0; first < count; first += lowering.targets()) {
    const int end = std::min(first + lowering.targets(), count);
    RenderPass pass{{"max_pool.glsl"}, {lowering.read(node.inputs[0])}};
    pass.define("VALUES", first == 0);
    pass.define("WINNERS", end == 2);
    pass.define("TAPS", op.window.x.size <= 3 ? op.window.x.size : 1);
    pass.define("PADDED", op.window.is_padded());
    set_window(pass, op.window, false);
    pass.fetches = tap_count(op.window);
    for (int i = first; i < end; ++i) pass.targets.push_back(lowering.write(node.outputs[i]));
    lowering.add(std::move(pass));
  }
}

void lower_op(Lowering& lowering, const Node& node, const op::MaxPoolGradient& op) {
  RenderPass pass{{"max_pool_gradient.glsl"},
                  {lowering.read(node.inputs[0]), lowering.read(node.inputs[1])},
                  {lowering.write(node.outputs[0])}};
  set_window(pass, op.window, true);
  pass.define("OVERLAPS", overlap_count(op.window) > 1 || op.window.y.dilation > 1 || op.window.x.dilation > 1);
  pass.fetches = 2 * overlap_count(op.window);
  lowering.add(std::move(pass));
}

}  // namespace convlet::webgl
