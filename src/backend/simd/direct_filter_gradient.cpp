// The direct filter gradient, for every shape: the product of the transposed windows and dy, one block of pixels at a
// time. Each run of a window gives adjacent rows of the result, so the patch is read as it lies. Tasks are shards of
// the blocks and, for a large filter, ranges of its output channels.
#include "backend/simd/filter_gradient.h"
#include "backend/simd/patches.h"
#include "backend/simd/shards.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {
namespace {

class FilterGradientKernel final : public Kernel {
 public:
  [[clang::minsize]] FilterGradientKernel(const Window& window, int batch, int groups, const Operands& operands)
      : x_(operands.in[0].address),
        dy_(operands.in[1].address),
        result_(operands.out[0].address),
        size_(element_count(operands.out[0].shape)),
        inputs_(operands.out[0].shape[2]),
        channels_(operands.out[0].shape[3]),
        outputs_(channels_ / groups),
        dy_grid_(PixelGrid::dense(window.y.output, window.x.output, channels_)),
        // A block's pixels are the depth of the product, so more of them spread the cost of storing a tile.
        patches_(window, batch, groups * inputs_,
                 std::clamp(block_pixels(batch * window.y.output * window.x.output, groups * inputs_, kPanel, size_),
                            128, 512),
                 false),
        runs_(patches_.runs(groups == 1)),
        run_length_(size_ / channels_ / static_cast<int>(runs_.size())),
        c_rows_(run_length_),
        shards_(patches_.count(), size_),
        group_panels_(divide_up(outputs_, kPanel)),
        panels_(channels_ / outputs_ * group_panels_) {
    list_offsets(c_rows_.data(), static_cast<int>(c_rows_.size()), 0, channels_);
    const bool large = int64_t{size_} * patches_.max_pixels() > 64 * kTaskFloats;
    task_panels_ = round_up(divide_up(panels_, large ? divide_up(kEnoughTasks, shards_.count()) : 1), 2);
    probe::note(Choice::Direct);
    shared_size = int64_t{shards_.count() - 1} * size_;
    local_size = (1 + kPanel) * patches_.table_size() + patches_.size();
  }

  void run(const Executor& executor) override {
    const int parts = divide_up(panels_, task_panels_);
    executor.each(shards_.count() * parts, [&](int task, float* local) {
      const int shard = task / parts;
      float* sum = shard == 0 ? *result_ : executor.shared + (shard - 1) * size_;
      const int first = shards_.begin(shard);
      for (int index = first; index < shards_.begin(shard + 1); ++index) {
        add_block(sum, index > first, patches_.block(index), task % parts * task_panels_, local);
      }
    });
    add_shards(*result_, executor.shared, shards_.count() - 1, size_, executor);
  }

 private:
  void add_block(float* sum, bool accumulate, const PixelBlock& block, int first_panel, float* local) const {
    int* corners = reinterpret_cast<int*>(local);
    float* packed = local + patches_.table_size();
    const float* patch = patches_.stage(*x_, block, packed + kPanel * patches_.table_size(), corners);
    for (int panel = first_panel; panel < std::min(panels_, first_panel + task_panels_); ++panel) {
      const int group = panel / group_panels_;
      const int column = panel % group_panels_ * kPanel;
      const int channel = group * outputs_ + column;
      Product product{.rows = static_cast<int>(c_rows_.size()),
                      .columns = std::min(kPanel, outputs_ - column),
                      .runs = corners,
                      .run_count = block.pixels(),
                      .b = packed,
                      .c_rows = c_rows_.data(),
                      .accumulate = accumulate};
      const float* dy = *dy_ + dy_grid_.at(block.image, block.y, block.x) + channel;
      for (int row = 0; row < block.images * block.rows; ++row) {
        pack_panels(packed + row * block.columns * kPanel, 0, dy + row * dy_grid_.row_step, channels_, 1, block.columns,
                    product.columns);
      }
      for (size_t run = 0; run < runs_.size(); ++run) {
        product.a = patch + runs_[run] + group * inputs_;
        product.c = sum + run * run_length_ * channels_ + channel;
        multiply_transposed(product);
      }
    }
  }

  Address x_;
  Address dy_;
  Address result_;
  int size_;
  int inputs_;    // of one group
  int channels_;  // of dy
  int outputs_;   // of one group
  PixelGrid dy_grid_;
  Patches patches_;
  std::vector<int> runs_;
  int run_length_;
  std::vector<int> c_rows_;
  Shards shards_;
  int group_panels_;
  int panels_;
  int task_panels_ = 0;
};

}  // namespace

[[clang::minsize]] KernelPtr make_direct_filter_gradient(const op::ConvFilterGradient& op, const Operands& operands) {
  Window window = op.window;
  int batch = operands.in[0].shape[0];
  flatten_pointwise(window, batch);
  return std::make_unique<FilterGradientKernel>(window, batch, op.groups, operands);
}

}  // namespace convlet::simd
