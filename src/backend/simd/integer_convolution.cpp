// A Conv with an IntegerProduct: dense, grouped or depthwise, or a matrix product. As in direct_convolution.cpp, each
// task multiplies the windows of one patch by the packed filter. For Winograd's method a window is that of a whole
// tile. The sums are exact in every method, so the choice of one never changes a result.
#include <cmath>
#include <optional>
#include <utility>

#include "backend/simd/integer_panels.h"
#include "backend/simd/integer_patches.h"
#include "backend/simd/integer_winograd.h"
#include "backend/simd/routines/epilogue.h"
#include "graph/quantization.h"

namespace convlet::simd {
namespace {

// Blocks of up to 4 by 10 tiles mostly fill the micro-kernel's rows, and their products for a panel stay near L1.
constexpr int kTilesInBlock = 40;
// With fewer, reading the transformed filter takes longer than the products save.
constexpr int kFewestTiles = 12;

// Of the 16 in a tile, on average.
constexpr int kFewestUsedPixels = 11;

// Results up to this fit a word, with their zero and any error of rounding.
constexpr float kLargestUnclamped = 32000;

struct IntegerMethod {
  DotForm form;
  Window window;  // in Winograd's method, from tile to tile
  int batch;
  std::vector<int16_t> transformed;  // the filter, for Winograd's method
  // In dynamic quantisation the product gives the bare sums, and the run computes their scales and offsets.
  Expression epilogue;
  Expression factors;

  [[clang::minsize]] IntegerMethod(const op::Conv& op, const Operands& operands, DotForm fastest)
      : form(fastest), window(op.window), batch(operands.in[0].shape[0]), epilogue(op.epilogue) {
    const IntegerProduct& product = *op.integers;
    bool is_bare = product.result == ElementType::Float;
    for (size_t i = 0; i < product.scales.size(); ++i)
      is_bare = is_bare && product.scales[i] == 1 && product.offsets[i] == 0;
    if (is_bare) factors = take_scale_and_bias(epilogue, operands);
    flatten_pointwise(window, batch);
    const int inputs = operands.in[1].shape[2];
    const int outputs = operands.in[1].shape[3];
    if (op.groups > 1 && inputs == 1 && outputs == op.groups) form = DotForm::Depthwise;
    // On Arm, where the codes are signed, a product of bytes is several times as fast as one of words.
    bool suits =
        op.groups == 1 && form != DotForm::SignedQuads && outputs >= 16 && inputs >= (takes_bytes(form) ? 32 : 16);
    Window tiles = window;
    for (WindowAxis* axis : {&tiles.y, &tiles.x}) {
      suits = suits && axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
      *axis = {
          kIntegerTileSide + 2, kIntegerTileSide, 1, axis->pad, axis->input, divide_up(axis->output, kIntegerTileSide)};
    }
    const int count = tiles.y.output * tiles.x.output;
    const bool are_full = window.y.output * window.x.output / count >= kFewestUsedPixels;
    if (!suits || !are_full || count * batch < kFewestTiles) return;
    transformed = transform_integer_filter(reinterpret_cast<const int16_t*>(operands.in[1].constant), inputs, outputs);
    if (transformed.empty()) return;
    form = DotForm::Words;
    window = tiles;
  }
};

class IntegerConvolution final : public Kernel {
 public:
  [[clang::minsize]] IntegerConvolution(const op::Conv& op, const Operands& operands, const IntegerMethod& method)
      : product_(op.integers),
        input_(operands.in[0].address),
        zero_(operands.in[2].address),
        output_(operands.out[0].address),
        form_(method.form),
        side_(method.transformed.empty() ? 1 : kIntegerTileSide),
        input_width_(takes_bytes(form_) ? 1 : 2),
        output_width_(element_size(product_->result)),
        channels_(operands.in[1].shape[3]),
        group_inputs_(operands.in[1].shape[2]),
        group_outputs_(form_ == DotForm::Depthwise ? channels_ : channels_ / op.groups),
        group_panels_(divide_up(group_outputs_, kPanel)),
        panel_count_(channels_ / group_outputs_ * group_panels_),
        run_length_(group_inputs_ * (op.groups == 1 && op.window.x.dilation == 1 ? op.window.x.size : 1)),
        output_count_(element_count(operands.out[0].shape)),
        height_((side_ > 1 ? op.window : method.window).y.output),
        width_((side_ > 1 ? op.window : method.window).x.output),
        patches_(method.window, method.batch, op.groups * group_inputs_, block_size(op, operands.in[1].shape),
                 input_width_ > 1 || form_ == DotForm::SignedQuads || run_length_ % kLaneBytes != 0),
        epilogue_(method.epilogue, operands, false) {
    std::vector<int> runs = patches_.runs(run_length_ > group_inputs_);
    for (int& run : runs) run *= input_width_;
    IntegerMatrix matrix{reinterpret_cast<const int16_t*>(operands.in[1].constant), runs, run_length_,
                         channels_ / group_outputs_, group_outputs_};
    if (side_ > 1) {
      row_step_ = runs[1];
      matrix = {method.transformed.data(), {runs.data(), 1}, group_inputs_, 1, panel_count_ * kIntegerPoints * kPanel};
    }
    panels_ = IntegerPanels(form_, matrix);
    plan_results(reinterpret_cast<const int16_t*>(operands.in[1].constant), element_count(operands.in[1].shape));
    if (!method.factors.empty()) {
      const Shape shape{1, 1, 1, channels_};
      const Operand rows[] = {{shape, factor_rows_.data()}, {shape, &factor_rows_[1]}};
      factor_rows_ = {factors_.data(), factors_.data() + channels_};
      factors_of_run_.emplace(shape).add(method.factors, std::span(operands.in).subspan(1), rows);
    }
    const int64_t work = int64_t{patches_.max_pixels()} * side_ * element_count(operands.in[1].shape);
    const int most_parts = patches_.count() >= kEnoughTasks ? 1
                           : side_ > 1                      ? kEnoughTasks / 2 / patches_.count()
                                                            : kEnoughTasks;
    task_panels_ = divide_up(
        panel_count_, static_cast<int>(std::clamp<int64_t>(work / (32 * kTaskFloats) + 1, 1, std::max(most_parts, 1))));
    local_size = Scratch(*this).size;
    holds_filter = true;
  }

  DotForm form() const { return form_; }
  DotForm best_form() const { return panels_.best_form; }

  void note_choices() const {
    constexpr Choice kForms[] = {Choice::Words,     Choice::Depthwise, Choice::ShortSums,
                                 Choice::BytePairs, Choice::ByteQuads, Choice::SignedQuads};
    probe::note(kForms[static_cast<int>(form_)]);
    if (side_ > 1) probe::note(Choice::Winograd);
    if (patches_.size() == 0) probe::note(Choice::InPlace);
    if (output_width_ == 1) probe::note(Choice::Requantized);
    if (!product_->table.bytes().empty()) probe::note(Choice::Table);
    if (factors_of_run_) probe::note(Choice::Bias);
    epilogue_.note_parts();
  }

  std::span<const float> track_extremes() override {
    if (task_panels_ == panel_count_) extremes_.resize(2 * static_cast<size_t>(patches_.count()));
    return extremes_;
  }

  void run(const Executor& executor) override {
    if (factors_of_run_) factors_of_run_->run(0, 0, channels_);
    const int parts = divide_up(panel_count_, task_panels_);
    executor.each(patches_.count() * parts, [&](int task, float* local) {
      const int first = task % parts * task_panels_;
      float* extremes = extremes_.empty() ? nullptr : &extremes_[2 * task];
      run_task(patches_.block(task / parts), first, std::min(panel_count_, first + task_panels_), extremes, local);
    });
    if (parts == 1) return;
    executor.ranges(output_count_, kTaskFloats,
                    [&](int begin, int end, float* /*local*/) { finish(begin, end - begin, 1); });
  }

 private:
  // The parts of a thread's scratch, as offsets in floats.
  struct Scratch {
    int size = 0;
    int a_rows, c_rows, spill_rows, spill, tile_rows, product_rows, products, transformed, patch;

    [[clang::minsize, gnu::noinline]] explicit Scratch(const IntegerConvolution& kernel) {
      const int windows = kernel.patches_.table_size();
      const int pixels = windows * kernel.side_ * kernel.side_;
      const int tiles = kernel.side_ > 1 ? windows : 0;
      const auto take = [this](int64_t floats) {
        return std::exchange(size, size + round_up(static_cast<int>(floats), 16));
      };
      a_rows = take(windows);
      c_rows = take(pixels);
      spill_rows = take(pixels);
      spill = take(pixels * kPanel);
      tile_rows = take(tiles);
      product_rows = take(tiles);
      products = take(tiles * kIntegerPoints * kPanel);
      transformed = take(kIntegerPoints * kernel.point_step(tiles) / kLaneBytes);
      patch = take((kernel.patches_.size() * kernel.input_width_ + IntegerPatchWriter::kSpareBytes) / kLaneBytes + 1);
    }
  };

  // Sets the factors, and how codes are rounded.
  [[clang::minsize]] void plan_results(const int16_t* filter, int filter_size) {
    const IntegerProduct& product = *product_;
    const bool is_odd = product.result_zero % 2 == 1;
    const float sign = output_width_ == 1 && !is_odd ? -1 : 1;
    bool clamps = product.low > 0 || product.high < kLargestCode;
    factors_.resize(2 * channels_ + kPanel);
    for (int channel = 0; channel < channels_; ++channel) {
      const float scale = product.scales[channel];
      float offset = product.offsets[channel];
      // A NaN would pass the clamp.
      if (output_width_ == 1 && std::isnan(offset)) offset = std::copysign(kInfinity, offset);
      factors_[channel] = sign * scale;
      factors_[channels_ + channel] = sign * offset;
      int largest_sum = 0;
      for (int at = channel; output_width_ == 1 && at < filter_size; at += channels_)
        largest_sum += kLargestCode * std::abs(filter[at]);
      clamps = clamps || !(static_cast<float>(largest_sum) * std::abs(scale) + std::abs(offset) <= kLargestUnclamped);
    }
    result_ = output_width_ > 1 ? IntegerResult::Floats : clamps ? IntegerResult::ClampedCodes : IntegerResult::Codes;
    const auto bound = [&](int code) { return splat(sign * static_cast<float>(code - product.result_zero)); };
    const int even_zero = is_odd ? kLargestCode - product.result_zero : product.result_zero;
    rounding_ = {splat(-kRounder - static_cast<float>(even_zero)), wasm_i32x4_splat(is_odd ? -1 : 0),
                 bound(is_odd ? product.low : product.high), bound(is_odd ? product.high : product.low)};
  }

  [[clang::minsize]] int block_size(const op::Conv& op, const Shape& filter) const {
    if (side_ > 1) return kTilesInBlock;
    return block_pixels(output_count_ / channels_, divide_up(op.groups * group_inputs_ * input_width_, kLaneBytes),
                        divide_up(channels_ * output_width_, kLaneBytes), element_count(filter) / 2);
  }

  // Transformed inputs are words of [point, tile, channel]. These are its steps in bytes. An extra cache line keeps the
  // points in different cache sets.
  int tile_step() const { return 2 * round_up(group_inputs_, kPanel); }
  int point_step(int tiles) const { return tiles * tile_step() + 64; }

  // Lists where each result of the block goes, tile by tile, and -1 for one outside the image. Says if there is such.
  [[clang::minsize]] bool list_tile_pixels(const PixelBlock& block, const PixelGrid& grid, int* offsets) const {
    bool is_ragged = false;
    for (int tile = 0; tile < block.pixels(); ++tile) {
      const int image = block.image + tile / block.columns / block.rows;
      const int top = (block.y + tile / block.columns % block.rows) * side_;
      const int left = (block.x + tile % block.columns) * side_;
      for (int y = top; y < top + side_; ++y, offsets += side_) {
        list_offsets(offsets, side_, grid.at(image, y, left), grid.column_step);
        for (int x = y < height_ ? width_ - left : 0; x < side_; ++x) offsets[x] = -1;
        is_ragged = is_ragged || offsets[side_ - 1] < 0;
      }
    }
    return is_ragged;
  }

  // Computes the panels in [first, end).
  [[clang::minsize, gnu::noinline]] void run_task(const PixelBlock& block, int first, int end, float* extremes,
                                                  float* local) const {
    const Scratch scratch(*this);
    const auto table = [local](int part) { return reinterpret_cast<int*>(local + part); };
    const auto bytes = [local](int part) { return reinterpret_cast<uint8_t*>(local + part); };
    int* a_rows = table(scratch.a_rows);
    int* c_rows = table(scratch.c_rows);
    const auto* input = reinterpret_cast<const uint8_t*>(*input_);
    const int zero = code_of(0, **zero_);
    patches_.stage(IntegerPatchWriter(form_, zero, input, bytes(scratch.patch)), block, a_rows);
    if (patches_.size() > 0) input = bytes(scratch.patch);
    const int windows = block.pixels();
    const int rows = round_up(windows, kIntegerTileRows);
    for (int row = 0; input_width_ == 2 && row < windows; ++row) a_rows[row] *= 2;

    const PixelGrid grid = PixelGrid::dense(height_, width_, channels_ * output_width_);
    const int pixels = windows * side_ * side_;
    bool is_ragged = false;
    IntegerStrip points{.rows = rows, .a_rows = table(scratch.tile_rows), .c_rows = table(scratch.product_rows)};
    if (side_ > 1) {
      is_ragged = list_tile_pixels(block, grid, c_rows);
      list_offsets(table(scratch.tile_rows), rows, 0, tile_step());
      list_offsets(table(scratch.product_rows), rows, 0, kIntegerPoints * kStepBytes);
      for (int tile = 0; tile < windows; ++tile) {
        transform_integer_input(bytes(scratch.transformed) + tile * tile_step(), point_step(rows), input + a_rows[tile],
                                row_step_, group_inputs_);
      }
    } else {
      grid.list(block, c_rows);
      // The last tile is filled up by repeating the last pixel.
      for (int row = windows; row < rows; ++row) {
        a_rows[row] = a_rows[windows - 1];
        c_rows[row] = c_rows[windows - 1];
      }
    }

    IntegerStrip strip{.rows = round_up(pixels, kIntegerTileRows),
                       .a = bytes(scratch.products),
                       .a_rows = a_rows,
                       .zero = zero + (form_ == DotForm::SignedQuads ? INT8_MIN : 0),
                       .result = result_,
                       .rounding = rounding_};
    for (int panel = first; panel < end; ++panel) {
      const int group = panel / group_panels_;
      const int column = panel % group_panels_ * kPanel;
      const int columns = std::min(kPanel, group_outputs_ - column);
      uint8_t* c = reinterpret_cast<uint8_t*>(*output_) + (group * group_outputs_ + column) * output_width_;
      // Results that are not all wanted go to scratch first.
      const bool spills = columns < kPanel || is_ragged;
      if (spills) list_offsets(table(scratch.spill_rows), strip.rows, 0, kPanel * output_width_);
      strip.c = spills ? bytes(scratch.spill) : c;
      strip.c_rows = spills ? table(scratch.spill_rows) : c_rows;
      for (int v = 0; v < 2; ++v) {
        const float* scales = &factors_[group * group_outputs_ + column + 4 * v];
        strip.scales[v] = load(scales);
        strip.offsets[v] = load(scales + channels_);
      }
      if (side_ > 1) {
        for (int point = 0; point < kIntegerPoints; ++point) {
          points.a = bytes(scratch.transformed) + point * point_step(rows);
          points.panel = panels_[panel * kIntegerPoints + point];
          points.c = bytes(scratch.products) + point * kStepBytes;
          multiply_integers(form_, points);
        }
        transform_integer_outputs(strip);
      } else {
        strip.a = input + (form_ == DotForm::Depthwise ? column : group * group_inputs_) * input_width_;
        strip.panel = panels_[panel];
        multiply_integers(form_, strip);
      }
      for (int row = 0; spills && row < pixels; ++row) {
        if (c_rows[row] >= 0) copy_bytes(c + c_rows[row], strip.c + strip.c_rows[row], columns * output_width_);
      }
    }

    if (end - first < panel_count_) return;
    // A block of several images holds each of them whole, so its rows are evenly spaced.
    const auto extent = [this](int start, int count, int size) {
      return std::min(count * side_, size - start * side_);
    };
    const int begin = grid.at(block.image, block.y * side_, block.x * side_) / output_width_;
    const int length = extent(block.x, block.columns, width_) * channels_;
    const int lines = block.images * extent(block.y, block.rows, height_);
    finish(begin, length, lines);
    for (int line = 0; extremes && line < lines; ++line) {
      float both[4] = {extremes[0], extremes[1]};
      find_extremes(both + 2, *output_ + begin + line * width_ * channels_, length);
      find_extremes(extremes, line == 0 ? both + 2 : both, line == 0 ? 2 : 4);
    }
  }

  // Applies the table or the epilogue to `length` results in each of some rows of the image.
  [[gnu::noinline]] void finish(int begin, int length, int rows) const {
    const std::span<const uint8_t> table = view_as<uint8_t>(product_->table.bytes());
    for (int row = 0; !table.empty() && row < rows; ++row) {
      uint8_t* codes = reinterpret_cast<uint8_t*>(*output_) + begin + row * width_ * channels_;
      look_up_codes(codes, codes, table.data(), length);
    }
    epilogue_.rest.run(0, begin, length, rows, width_ * channels_);
  }

  std::shared_ptr<const IntegerProduct> product_;
  Address input_;
  Address zero_;
  Address output_;
  DotForm form_;
  int side_;         // of the square of results that a window gives
  int input_width_;  // of an element of a patch, in bytes
  int output_width_;
  int channels_;
  int group_inputs_;
  int group_outputs_;  // a depthwise filter counts as a single group
  int group_panels_;
  int panel_count_;
  int run_length_;  // of weights whose inputs lie side by side
  int output_count_;
  int height_;
  int width_;
  Patches patches_;
  Epilogue epilogue_;
  IntegerPanels panels_;
  IntegerResult result_ = IntegerResult::Floats;
  CodeRounding rounding_{};
  std::vector<float> factors_;  // the scales of IntegerStrip, its offsets, and room to read a panel past them
  std::array<float*, 2> factor_rows_{};
  std::optional<ElementLoop> factors_of_run_;
  std::vector<float> extremes_;  // two for each block, if they are tracked
  int row_step_ = 0;             // of a patch in bytes, for Winograd's method
  int task_panels_ = 0;
};

}  // namespace

[[clang::minsize]] KernelPtr make_integer_convolution(const op::Conv& op, const Operands& operands) {
  for (DotForm form = fastest_dot_form();;) {
    auto kernel = std::make_unique<IntegerConvolution>(op, operands, IntegerMethod(op, operands, form));
    form = kernel->best_form();
    if (form != kernel->form()) continue;
    kernel->note_choices();
    return kernel;
  }
}

}  // namespace convlet::simd
