// The filter gradient from the winners of the max pool behind it. One output channel's filter is the sum of
// the input's windows at that channel's winners, each times its gradient. The convolution and the pool together make
// one larger window, whose patches hold all that the winners can touch.
//
// It also serves a dense dy with up to three channels, where a panel would be mostly padding, as if behind a 1x1 pool.
#include <array>
#include <optional>

#include "backend/simd/filter_gradient.h"
#include "backend/simd/patches.h"
#include "backend/simd/pooled_gradient.h"
#include "backend/simd/shards.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {
namespace {

// Floats of input under a block: each channel's winners go over all of it, so it should stay in L1.
constexpr int kPatchBudget = 5 << 10;

WindowAxis compose(const WindowAxis& axis, const WindowAxis& pool) {
  return {(pool.size - 1) * axis.stride + axis.size, pool.stride * axis.stride, 1, axis.pad, axis.input, pool.output};
}

class PooledFilterGradientKernel final : public Kernel {
 public:
  [[clang::minsize]] PooledFilterGradientKernel(const Window& window, const Window& pool, bool is_pooled,
                                                const Operands& operands)
      : x_(operands.in[0].address),
        dy_(operands.in[1].address),
        result_(operands.out[0].address),
        outputs_(operands.out[0].shape[3]),
        rows_(window.y.size),
        run_length_(window.x.size * operands.out[0].shape[2]),
        units_(rows_ * divide_up(run_length_, kUnit)),
        grid_(PixelGrid::dense(pool.y.output, pool.x.output, outputs_)),
        patches_({compose(window.y, pool.y), compose(window.x, pool.x)}, operands.in[0].shape[0],
                 operands.in[0].shape[3],
                 std::clamp(kPatchBudget / (pool.y.size * pool.x.size * operands.in[0].shape[3]), 64, 256), true),
        shards_(patches_.count(), sum_size()),
        task_outputs_(divide_up(outputs_, divide_up(kEnoughTasks, shards_.count()))) {
    const std::vector<int> taps = patches_.runs(false);
    const int pitch = compose(window.x, pool.x).size;
    for (int tap = 0; tap < pool.y.size * pool.x.size; ++tap) {
      winner_offsets_[tap] = taps[tap / pool.x.size * window.y.stride * pitch + tap % pool.x.size * window.x.stride];
    }
    const int across = units_.size() / rows_;
    for (int row = 0; row < rows_; ++row) list_offsets(&units_[row * across], across, taps[row * pitch], kUnit);
    const int units = across * rows_;
    const int at_once = even_part(units, kMostUnits);
    for (int unit = 0; unit < units; unit += at_once) {
      const int count = std::min(at_once, units - unit);
      unit_groups_.push_back({unit, sparse_sum(count, unit % across + count <= across)});
    }
    probe::note(is_pooled ? Choice::Pooled : Choice::Narrow);
    if (is_pooled) winners_.emplace(operands.in[1], operands.in[2]);
    shared_size = shards_.count() * sum_size() + (winners_ ? winners_->size() : 0);
    local_size = 4 * patches_.table_size() + patches_.size();
  }

  void run(const Executor& executor) override {
    const int size = static_cast<int>(sum_size());
    if (winners_) taps_ = winners_->pack(executor.shared + shards_.count() * size, executor);
    const int parts = divide_up(outputs_, task_outputs_);
    executor.each(shards_.count() * parts, [&](int task, float* local) {
      const int shard = task / parts;
      const int first = task % parts * task_outputs_;
      const int last = std::min(outputs_, first + task_outputs_);
      float* sums = executor.shared + shard * size;
      fill_floats(sums + first * filter_size(), 0, (last - first) * filter_size());
      for (int index = shards_.begin(shard); index < shards_.begin(shard + 1); ++index) {
        add_block(sums, patches_.block(index), first, last, local);
      }
    });
    add_shards(executor.shared, executor.shared + size, shards_.count() - 1, size, executor);
    executor.ranges(rows_, kTaskFloats / (run_length_ * outputs_), [&](int begin, int end, float* /*local*/) {
      for (int row = begin; row < end; ++row) {
        transpose_floats(*result_ + row * run_length_ * outputs_, outputs_,
                         executor.shared + row * filter_size() / rows_, filter_size(), outputs_, run_length_);
      }
    });
  }

 private:
  struct UnitGroup {
    int unit;
    SparseSum add;
  };

  // Sums are kept as [output channel][row of taps][whole units].
  int filter_size() const { return static_cast<int>(units_.size()) * kUnit; }
  int64_t sum_size() const { return int64_t{outputs_} * filter_size(); }

  void add_block(float* sums, const PixelBlock& block, int first, int last, float* local) const {
    int* corners = reinterpret_cast<int*>(local);
    int* pixels = corners + patches_.table_size();
    auto* terms = reinterpret_cast<SparseTerm*>(pixels + patches_.table_size());
    const float* patch = patches_.stage(*x_, block, local + 4 * patches_.table_size(), corners);
    grid_.list(block, pixels);
    for (int channel = first; channel < last; ++channel) {
      const SparseTerm* end = list_terms(terms, channel, corners, pixels, block.pixels());
      for (const UnitGroup& group : unit_groups_) {
        group.add(terms, end, patch, &units_[group.unit], sums + channel * filter_size() + group.unit * kUnit);
      }
    }
  }

  // Without a branch: whether a gradient is zero cannot be predicted.
  [[gnu::noinline]] SparseTerm* list_terms(SparseTerm* term, int channel, const int* corners, const int* pixels,
                                           int count) const {
    const float* dy = *dy_;
    const uint8_t* taps = taps_;
    for (int i = 0; i < count; ++i) {
      const int at = pixels[i] + channel;
      const uint8_t tap = taps != nullptr ? taps[at] : 0;
      *term = {(corners[i] + winner_offsets_[tap]) * static_cast<int>(sizeof(float)), dy[at]};
      term += tap != WinnerBytes::kNoWinner ? 1 : 0;
    }
    return term;
  }

  std::optional<WinnerBytes> winners_;
  const uint8_t* taps_ = nullptr;  // the packed winners of this run
  Address x_;
  Address dy_;
  Address result_;
  int outputs_;
  int rows_;
  int run_length_;
  std::vector<int> units_;  // their offsets in a window
  PixelGrid grid_;          // of the pool's dy
  Patches patches_;
  Shards shards_;
  int task_outputs_;
  std::vector<UnitGroup> unit_groups_;
  std::array<int, 256> winner_offsets_{};
};

}  // namespace

[[clang::minsize]] KernelPtr make_pooled_filter_gradient(const Window& window, const Window& pool,
                                                         const Operands& operands) {
  return std::make_unique<PooledFilterGradientKernel>(window, pool, true, operands);
}

[[clang::minsize]] KernelPtr make_narrow_filter_gradient(const Window& window, const Operands& operands) {
  const Window each_pixel{{.input = window.y.output, .output = window.y.output},
                          {.input = window.x.output, .output = window.x.output}};
  return std::make_unique<PooledFilterGradientKernel>(window, each_pixel, false, operands);
}

// Below these thresholds, listing the pixels costs more than it saves.
bool suits_window_sums(const op::ConvFilterGradient& op, int inputs) {
  const auto& [y, x] = op.window;
  return op.groups == 1 && y.dilation == 1 && x.dilation == 1 && y.stride <= y.size && x.stride <= x.size &&
         y.size * divide_up(x.size * inputs, kUnit) >= 4;
}

}  // namespace convlet::simd
