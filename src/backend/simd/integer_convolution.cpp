// A Conv with an IntegerProduct: dense, grouped or depthwise, or a matrix product. As in direct_convolution.cpp, each
// task multiplies the windows of one patch by the packed filter. The sums are exact in every method, so the choice of
// one never changes a result.
#include "backend/simd/codes.h"
#include "backend/simd/epilogue.h"
#include "backend/simd/integer_tiles.h"
#include "backend/simd/memory.h"
#include "backend/simd/patches.h"
#include "graph/quantization.h"

namespace convlet::simd {
namespace {

constexpr int kVectorBytes = sizeof(v128_t);

// Brings the input into the form that the method reads. Padding stands for 0.
class IntegerPatchWriter final : public PatchWriter {
 public:
  enum class Conversion : uint8_t { CopyWords, WidenCodes, CopyCodes, SignCodes };

  IntegerPatchWriter(Conversion conversion, int zero, const uint8_t* input, uint8_t* patch)
      : conversion_(conversion), zero_(zero), input_(input), patch_(patch) {}

  void copy(int to, int from, int count) const override {
    if (conversion_ == Conversion::CopyWords) return copy_bytes(patch_ + 2 * to, input_ + 2 * from, 2 * count);
    const int whole = count / kVectorBytes * kVectorBytes;
    convert(to, input_ + from, whole);
    if (whole == count) return;
    uint8_t rest[kVectorBytes]{};
    copy_bytes(rest, input_ + from + whole, count - whole);
    convert(to + whole, rest, kVectorBytes);
  }

  void pad(int to, int count) const override {
    const int width = conversion_ <= Conversion::WidenCodes ? 2 : 1;
    const v128_t lanes = wasm_u8x16_splat(width == 2 ? 0 : zero_ ^ flip());
    for (uint8_t *at = patch_ + width * to, *end = at + width * count; at < end; at = opaque(at + kVectorBytes)) {
      wasm_v128_store(at, lanes);
    }
  }

  // Whole vectors are written, and read. What runs over is written again later, or meets weights of 0.
  static constexpr int kSpareBytes = 2 * kVectorBytes;

 private:
  int flip() const { return conversion_ == Conversion::SignCodes ? 0x80 : 0; }

  [[gnu::noinline]] void convert(int position, const uint8_t* from, int count) const {
    const uint8_t* const end = from + count;
    if (conversion_ == Conversion::WidenCodes) {
      const v128_t zero = wasm_i16x8_splat(static_cast<int16_t>(zero_));
      for (uint8_t* to = patch_ + 2 * position; from < end; from = opaque(from + 16), to = opaque(to + 32)) {
        wasm_v128_store(to, wasm_i16x8_sub(wasm_u16x8_load8x8(from), zero));
        wasm_v128_store(to + 16, wasm_i16x8_sub(wasm_u16x8_load8x8(from + 8), zero));
      }
    } else {
      const v128_t mask = wasm_u8x16_splat(flip());
      for (uint8_t* to = patch_ + position; from < end; from = opaque(from + 16), to = opaque(to + 16)) {
        wasm_v128_store(to, wasm_v128_load(from) ^ mask);
      }
    }
  }

  Conversion conversion_;
  int zero_;
  const uint8_t* input_;
  uint8_t* patch_;
};

using Conversion = IntegerPatchWriter::Conversion;

// The filter as runs of weights, whose inputs lie side by side in a patch.
struct IntegerFilter {
  const int16_t* weights;  // [depth, channels]
  int channels;
  int depth;
  int run_length;
  bool is_depthwise;

  IntegerFilter(const op::Conv& op, const Operand& filter)
      : weights(reinterpret_cast<const int16_t*>(filter.constant)),
        channels(filter.shape[3]),
        depth(element_count(filter.shape, 0, 3)),
        run_length(filter.shape[2] * (op.groups == 1 && op.window.x.dilation == 1 ? op.window.x.size : 1)),
        is_depthwise(op.groups > 1 && filter.shape[2] == 1 && channels == op.groups) {}

  [[clang::minsize]] DotMethod choose_method(bool has_codes) const {
    if (is_depthwise) return {DotForm::Depthwise};
    if (!has_codes) return {};
    int widest_pair = 0;
    for (int k = 0; k < depth; ++k) {
      const bool is_second = k % run_length % 2 == 1;
      for (const int16_t *at = weights + k * channels, *end = at + channels; at < end; ++at) {
        if (*at < INT8_MIN || *at > INT8_MAX) return {};
        if (is_second) widest_pair = std::max(widest_pair, std::abs(*at + at[-channels]));
      }
    }
    return choose_byte_method(widest_pair);
  }
};

class IntegerConvolution final : public Kernel {
 public:
  [[clang::minsize]] IntegerConvolution(const op::Conv& op, const Window& window, int batch, const Operands& operands)
      : product_(op.integers),
        input_(operands.in[0].address),
        output_(operands.out[0].address),
        output_count_(element_count(operands.out[0].shape)),
        filter_(op, operands.in[1]),
        method_(filter_.choose_method(operands.in[0].type == ElementType::Uint8)),
        conversion_(operands.in[0].type == ElementType::Int16 ? Conversion::CopyWords
                    : !method_.takes_bytes()                  ? Conversion::WidenCodes
                    : method_.is_signed                       ? Conversion::SignCodes
                                                              : Conversion::CopyCodes),
        input_width_(method_.takes_bytes() ? 1 : 2),
        output_width_(element_size(product_->result)),
        group_inputs_(operands.in[1].shape[2]),
        group_outputs_(filter_.is_depthwise ? filter_.channels : filter_.channels / op.groups),
        group_panels_(divide_up(group_outputs_, kPanel)),
        panels_(filter_.channels / group_outputs_ * group_panels_),
        grid_(PixelGrid::dense(window.y.output, window.x.output, filter_.channels * output_width_)),
        patches_(window, batch, op.groups * group_inputs_,
                 block_pixels(output_count_ / filter_.channels, divide_up(op.groups * group_inputs_ * input_width_, 4),
                              divide_up(filter_.channels * output_width_, 4), filter_.depth * filter_.channels / 2),
                 !can_read_in_place()),
        runs_(patches_.runs(filter_.run_length > group_inputs_)),
        epilogue_(op.epilogue, operands, false) {
    for (int& run : runs_) run *= input_width_;
    if (filter_.is_depthwise && runs_.size() % 2 == 1) runs_.push_back(runs_[0]);
    strip_ = {.runs = runs_.data(),
              .run_count = static_cast<int>(runs_.size()),
              .run_lanes = divide_up(filter_.run_length * input_width_, kLaneBytes),
              .gives_codes = output_width_ == 1,
              .least = static_cast<float>(product_->low - product_->result_zero),
              .origin = kRounderBits - product_->result_zero,
              .highest = static_cast<uint8_t>(product_->high)};
    pack();
    const int64_t work = int64_t{patches_.max_pixels()} * filter_.depth * filter_.channels;
    const auto parts =
        std::min<int64_t>(patches_.count() < kEnoughTasks ? kEnoughTasks : 1, work / (32 * kTaskFloats) + 1);
    task_panels_ = divide_up(panels_, static_cast<int>(parts));
    local_size = std::max<int64_t>(
        epilogue_.local_size(),
        tables_size() + (patches_.size() * input_width_ + IntegerPatchWriter::kSpareBytes) / kLaneBytes + 1);
    holds_filter = true;
    note_choices();
  }

  void run(const Executor& executor) override {
    const int parts = divide_up(panels_, task_panels_);
    executor.each(patches_.count() * parts, [&](int task, float* local) {
      const PixelBlock block = patches_.block(task / parts);
      const int first = task % parts * task_panels_;
      multiply_block(block, first, std::min(panels_, first + task_panels_), local);
      // A block of several images holds each of them whole, so its rows are evenly spaced.
      for (int row = 0; parts == 1 && row < block.images * block.rows; ++row) {
        finish(grid_.at(block.image, block.y + row, block.x) / output_width_, block.columns * filter_.channels, local);
      }
    });
    if (parts == 1) return;
    executor.ranges(output_count_, kTaskFloats,
                    [&](int begin, int end, float* local) { finish(begin, end - begin, local); });
  }

 private:
  // Whether the input has the right form, and no lane reaches past it.
  bool can_read_in_place() const {
    if (conversion_ != Conversion::CopyWords && conversion_ != Conversion::CopyCodes) return false;
    return (filter_.is_depthwise ? filter_.channels % kPanel : filter_.run_length * input_width_ % kLaneBytes) == 0;
  }

  // In floats. Three tables of offsets, and the results of a panel that is not full.
  int tables_size() const { return (3 + kPanel) * patches_.table_size(); }

  PanelHead* panel_at(int panel) const { return reinterpret_cast<PanelHead*>(packed_.data() + panel * panel_size_); }

  [[clang::minsize]] void pack() {
    // A depthwise filter is packed as one run of all its taps.
    const int length = filter_.is_depthwise ? filter_.depth : filter_.run_length;
    const int per_lane = kLaneBytes / input_width_;
    const int run_lanes = divide_up(length, per_lane);
    panel_size_ = static_cast<int>(sizeof(PanelHead) / sizeof(float)) + filter_.depth / length * run_lanes * kPanel;
    packed_ = Memory(int64_t{panels_} * panel_size_);
    fill_floats(packed_.data(), 0, panels_ * panel_size_);
    // Words have had their zero taken off. For bytes, the sums start with what it amounts to.
    const int zero = method_.takes_bytes() ? product_->zero + (method_.is_signed ? INT8_MIN : 0) : 0;
    for (int channel = 0; channel < filter_.channels; ++channel) {
      const int column = channel % group_outputs_ % kPanel;
      PanelHead* head = panel_at(channel / group_outputs_ * group_panels_ + channel % group_outputs_ / kPanel);
      head->scales[column] = product_->scales[channel];
      head->offsets[column] = product_->offsets[channel];
      const int16_t* weight = filter_.weights + channel;
      uint8_t* lanes = reinterpret_cast<uint8_t*>(head + 1) + column * kLaneBytes;
      for (int run = 0; run < filter_.depth / length; ++run, lanes += run_lanes * kPanel * kLaneBytes) {
        for (int byte = 0; byte < length * input_width_; byte += input_width_, weight += filter_.channels) {
          uint8_t* to = lanes + byte / kLaneBytes * kPanel * kLaneBytes + byte % kLaneBytes;
          to[input_width_ - 1] = static_cast<uint8_t>(*weight >> 8);
          to[0] = static_cast<uint8_t>(*weight);
          head->first_sums[column] -= zero * *weight;
        }
      }
    }
  }

  void note_choices() const {
    constexpr Choice kForms[] = {Choice::Words, Choice::Depthwise, Choice::BytePairs, Choice::ByteQuads};
    probe::note(kForms[static_cast<int>(method_.form)]);
    if (patches_.size() == 0) probe::note(Choice::InPlace);
    if (strip_.gives_codes) probe::note(Choice::Requantized);
    if (!product_->table.bytes().empty()) probe::note(Choice::Table);
    epilogue_.note_parts();
  }

  // Computes the panels in [first, end).
  [[clang::minsize]] void multiply_block(const PixelBlock& block, int first, int end, float* local) const {
    const int table_size = patches_.table_size();
    int* a_rows = reinterpret_cast<int*>(local);
    int* c_rows = a_rows + table_size;
    int* spill_rows = c_rows + table_size;
    auto* spill = reinterpret_cast<uint8_t*>(spill_rows + table_size);
    auto* patch = reinterpret_cast<uint8_t*>(local + tables_size());
    const auto* input = reinterpret_cast<const uint8_t*>(*input_);
    patches_.stage(IntegerPatchWriter(conversion_, product_->zero, input, patch), block, a_rows);
    grid_.list(block, c_rows);

    IntegerStrip strip = strip_;
    const int pixels = block.pixels();
    strip.rows = round_up(pixels, kIntegerTileRows);
    strip.a_rows = a_rows;
    for (int row = 0; input_width_ == 2 && row < pixels; ++row) a_rows[row] *= 2;
    // The last tile is filled up by repeating the last pixel.
    for (int row = pixels; row < strip.rows; ++row) {
      a_rows[row] = a_rows[pixels - 1];
      c_rows[row] = c_rows[pixels - 1];
    }
    for (int panel = first; panel < end; ++panel) {
      const int group = panel / group_panels_;
      const int column = panel % group_panels_ * kPanel;
      const int columns = std::min(kPanel, group_outputs_ - column);
      uint8_t* c = reinterpret_cast<uint8_t*>(*output_) + (group * group_outputs_ + column) * output_width_;
      const bool spills = columns < kPanel;
      if (spills) list_offsets(spill_rows, strip.rows, 0, kPanel * output_width_);
      strip.a = (patches_.size() > 0 ? patch : input) +
                (filter_.is_depthwise ? column : group * group_inputs_) * input_width_;
      strip.panel = panel_at(panel);
      strip.c = spills ? spill : c;
      strip.c_rows = spills ? spill_rows : c_rows;
      multiply_integers(method_.form, strip);
      for (int row = 0; spills && row < pixels; ++row) {
        copy_bytes(c + c_rows[row], spill + spill_rows[row], columns * output_width_);
      }
    }
  }

  // Applies the table or the epilogue to a run of results.
  [[gnu::noinline]] void finish(int begin, int count, float* local) const {
    const std::span<const uint8_t> table = view_as<uint8_t>(product_->table.bytes());
    uint8_t* codes = reinterpret_cast<uint8_t*>(*output_) + begin;
    if (!table.empty()) look_up_codes(codes, codes, table.data(), count);
    epilogue_.apply_rest(begin, count, 1, 0, local);
  }

  std::shared_ptr<const IntegerProduct> product_;
  Address input_;
  Address output_;
  int output_count_;
  IntegerFilter filter_;  // its weights are gone after planning
  DotMethod method_;
  Conversion conversion_;
  int input_width_;  // of an element of a patch, in bytes
  int output_width_;
  int group_inputs_;
  int group_outputs_;  // a depthwise filter counts as a single group
  int group_panels_;
  int panels_;
  PixelGrid grid_;  // of the output, in bytes
  Patches patches_;
  std::vector<int> runs_;
  Epilogue epilogue_;
  IntegerStrip strip_;
  Memory packed_;
  int panel_size_ = 0;  // in floats
  int task_panels_ = 0;
};

}  // namespace

KernelPtr make_integer_convolution(const op::Conv& op, const Operands& operands) {
  Window window = op.window;
  int batch = operands.in[0].shape[0];
  flatten_pointwise(window, batch);
  return std::make_unique<IntegerConvolution>(op, window, batch, operands);
}

}  // namespace convlet::simd
