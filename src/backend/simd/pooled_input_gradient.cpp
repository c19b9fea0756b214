// The input gradient from the winners of the max pool behind it. Each winner adds its channel's filter,
// times its gradient, to the window that it came from. Winners are listed column by column, from the top down, so all
// that a column adds to one row of dx is a single stretch of the list, and is summed in registers.
#include "backend/simd/pooled_gradient.h"
#include "backend/simd/routines/epilogue.h"

namespace convlet::simd {
namespace {

// Floats of dx that a task builds up.
constexpr int kBandBudget = 8 << 10;

Operands without_winners(Operands operands) {
  operands.in.pop_back();
  return operands;
}

class PooledInputGradientKernel final : public Kernel {
 public:
  [[clang::minsize]] PooledInputGradientKernel(const op::ConvInputGradient& op, const Window& pool,
                                               const Operands& operands)
      : dy_(operands.in[0].address),
        filter_(operands.in[1].address),
        dx_(operands.out[0].address),
        winners_(operands.in[0], operands.in.back()),
        epilogue_(op.epilogue, without_winners(operands), false),
        y_(op.window.y),
        x_(op.window.x),
        pool_(pool),
        batch_(operands.in[0].shape[0]),
        inputs_(operands.in[1].shape[2]),
        outputs_(operands.in[1].shape[3]),
        width_(even_part(x_.size * inputs_, kMostUnits * kUnit, kUnit)),
        slab_count_(divide_up(x_.size * inputs_, width_)),
        pitch_(round_up(std::max((x_.output - 1) * inputs_ + slab_count_ * width_, (x_.pad + x_.input) * inputs_), 16)),
        band_(even_part(y_.input, std::max(kBandBudget / pitch_, 4))) {
    probe::note(Choice::Pooled);
    epilogue_.note_parts();
    last_work = {&epilogue_.rest, batch_ * band_count()};
    shared_size = int64_t{slab_count_} * slab_size() + winners_.size();
    const int64_t most_terms = int64_t{(source_rows() - 1) / pool.y.size + 2} * pool.x.output * outputs_;
    local_size = int64_t{band_} * pitch_ + table_size() + 2 * most_terms;
  }

  void run(const Executor& executor) override {
    executor.ranges(slab_count_ * y_.size, kTaskFloats / (width_ * outputs_),
                    [&](int begin, int end, float* /*local*/) {
                      for (int i = begin; i < end; ++i) pack(executor.shared, i / y_.size, i % y_.size);
                    });
    taps_ = winners_.pack(executor.shared + slab_count_ * slab_size(), executor);
    executor.each(last_work.tasks, [&](int task, float* local) { compute(task, executor.shared, local); });
  }

 private:
  // Each row of taps is cut into pieces of `width_` floats. A slab holds one such piece of every row, as
  // [output channel][row of taps][width_].
  int slab_size() const { return outputs_ * y_.size * width_; }
  int band_count() const { return divide_up(y_.input, band_); }
  int source_rows() const { return band_ + y_.size - 1; }
  int table_size() const { return x_.output * source_rows() + 1; }

  void pack(float* slabs, int slab_index, int row) const {
    const int run_length = x_.size * inputs_;
    const int length = std::min(width_, run_length - slab_index * width_);
    float* to = slabs + slab_index * slab_size() + row * width_;
    transpose_floats(to, y_.size * width_, *filter_ + (row * run_length + slab_index * width_) * outputs_, outputs_,
                     length, outputs_);
    for (int channel = 0; channel < outputs_ && length < width_; ++channel) {
      fill_floats(to + channel * y_.size * width_ + length, 0, width_ - length);
    }
  }

  // Lists the winners in `rows` rows of column x, from row `top`, and where each pixel's begin.
  [[gnu::noinline]] int list_column(int image, int x, int top, int rows, SparseTerm* terms, int count,
                                    int* starts) const {
    const int channels = outputs_;
    const int row_bytes = width_ * static_cast<int>(sizeof(float));
    const int channel_bytes = y_.size * row_bytes;
    const float* dy = *dy_;
    const uint8_t* taps = taps_;
    const int end = x / pool_.x.size < pool_.x.output ? std::min(y_.output, pool_.y.output * pool_.y.size) : 0;
    for (int row = 0; row < rows; ++row) {
      starts[row] = count;
      const int y = top + row;
      if (y < 0 || y >= end) continue;
      const int pixel = ((image * pool_.y.output + y / pool_.y.size) * pool_.x.output + x / pool_.x.size) * channels;
      const v128_t tap = wasm_u8x16_splat(y % pool_.y.size * pool_.x.size + x % pool_.x.size);
      for (int first = 0; first < channels; first += 32) {
        const auto matches = [&](int at) {
          return wasm_i8x16_bitmask(wasm_i8x16_eq(wasm_v128_load(taps + pixel + at), tap));
        };
        const int left = channels - first;
        uint32_t won = matches(first) | (left > 16 ? matches(first + 16) << 16 : 0);
        if (left < 32) won &= (1U << left) - 1;
        for (; won != 0; won &= won - 1) {
          const int channel = first + __builtin_ctz(won);
          terms[count++] = {channel * channel_bytes - row * row_bytes, dy[pixel + channel]};
        }
      }
    }
    return count;
  }

  void compute(int task, const float* slabs, float* local) const {
    const int image = task / band_count();
    const int top = task % band_count() * band_;
    const int rows = std::min(band_, y_.input - top);
    const int sources = rows + y_.size - 1;
    int* starts = reinterpret_cast<int*>(local + band_ * pitch_);
    auto* terms = reinterpret_cast<SparseTerm*>(starts + table_size());
    int count = 0;
    for (int x = 0; x < x_.output; ++x) {
      count = list_column(image, x, top + y_.pad - (y_.size - 1), sources, terms, count, starts + x * sources);
    }
    starts[x_.output * sources] = count;

    fill_floats(local, 0, rows * pitch_);
    const SparseSum add = sparse_sum(width_ / kUnit, true);
    for (int slab_index = 0; slab_index < slab_count_; ++slab_index) {
      const float* slab = slabs + slab_index * slab_size();
      for (int x = 0; x < x_.output; ++x) {
        const int* start = starts + x * sources;
        float* sums = local + x * inputs_ + slab_index * width_;
        for (int row = 0; row < rows; ++row) {
          // A term's offset subtracts its own row, which leaves the row of taps that it needs.
          const int taps = (row + y_.size - 1) * width_;
          add(terms + start[row], terms + start[row + y_.size], slab, &taps, sums + row * pitch_);
        }
      }
    }

    const int length = x_.input * inputs_;
    const int begin = (image * y_.input + top) * length;
    for (int row = 0; row < rows; ++row) {
      copy_floats(*dx_ + begin + row * length, local + row * pitch_ + x_.pad * inputs_, length);
    }
    epilogue_.rest.start_task(task);
    epilogue_.rest.run(task, begin, length * rows);
  }

  Address dy_;
  Address filter_;
  Address dx_;
  WinnerBytes winners_;
  const uint8_t* taps_ = nullptr;  // the packed winners of this run
  Epilogue epilogue_;
  WindowAxis y_;
  WindowAxis x_;
  Window pool_;
  int batch_;
  int inputs_;
  int outputs_;
  int width_;
  int slab_count_;
  int pitch_;  // floats in a row of the band, which includes the padding
  int band_;   // rows
};

}  // namespace

[[clang::minsize]] KernelPtr make_pooled_input_gradient(const op::ConvInputGradient& op, const Window& pool,
                                                        const Operands& operands) {
  return std::make_unique<PooledInputGradientKernel>(op, pool, operands);
}

}  // namespace convlet::simd
