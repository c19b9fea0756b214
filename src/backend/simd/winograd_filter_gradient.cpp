// The filter gradient by Winograd's method, chosen where winograd_pays(). At each of the 36 points it is the product of
// the transformed inputs, transposed, and the transformed dy, summed over tiles. A task takes one shard of the tiles
// and one rectangle of the channels, whose sums stay in its own scratch until it transforms them back.

#include "backend/simd/filter_gradient.h"
#include "backend/simd/lookahead.h"
#include "backend/simd/shards.h"
#include "backend/simd/winograd_tiles.h"

namespace convlet::simd {
namespace {

constexpr int kMostChannels = 64;  // on either side of a rectangle
constexpr int kMostTiles = 48;     // multiplied at one time

// Cuts channels into even parts, of which the last also fills a vector.
int part_size(int channels) {
  int size = even_part(channels, kMostChannels, 4);
  while ((channels - 1) % size < 3) size += 4;
  return size;
}

class WinogradFilterGradientKernel final : public Kernel {
 public:
  [[clang::minsize]] WinogradFilterGradientKernel(const Window& window, const Operands& operands)
      : x_(operands.in[0].address),
        dy_(operands.in[1].address),
        result_(operands.out[0].address),
        size_(element_count(operands.out[0].shape)),
        inputs_(operands.out[0].shape[2]),
        outputs_(operands.out[0].shape[3]),
        x_grid_(PixelGrid::dense(window.y.input, window.x.input, inputs_)),
        dy_grid_(PixelGrid::dense(window.y.output, window.x.output, outputs_)),
        tiling_(window, operands.in[0].shape[0]),
        rows_(part_size(inputs_)),
        columns_(part_size(outputs_)),
        rectangles_(divide_up(inputs_, rows_) * divide_up(outputs_, columns_)),
        shards_(std::clamp(tiling_.count() / kMostTiles, 1, divide_up(kEnoughTasks, rectangles_))),
        // Small sums are cheap to revisit, and fewer tiles then keep all in L2.
        block_(even_part(divide_up(tiling_.count(), shards_), rows_ * columns_ <= 1024 ? kMostTiles / 2 : kMostTiles)),
        a_rows_(rows_),
        c_rows_(rows_) {
    for (int row = 0; row < rows_; ++row) a_rows_[row] = row / kPanel * block_ * kPanel + row % kPanel;
    list_offsets(c_rows_.data(), rows_, 0, columns_);
    probe::note(Choice::Winograd);
    shared_size = int64_t{shards_ - 1} * size_;
    local_size = kWinogradPoints * (input_step() + gradient_step() + sum_step()) + rows_ + columns_;
  }

  void run(const Executor& executor) override {
    executor.each(shards_ * rectangles_, [&](int task, float* local) {
      const int shard = task / rectangles_;
      const int across = divide_up(outputs_, columns_);
      compute(shard == 0 ? *result_ : executor.shared + (shard - 1) * size_, tiling_.count() * shard / shards_,
              tiling_.count() * (shard + 1) / shards_, task % rectangles_ / across * rows_, task % across * columns_,
              local);
    });
    add_shards(*result_, executor.shared, shards_ - 1, size_, executor);
  }

 private:
  // The step from one point to the next. An extra cache line keeps the points in different cache sets.
  int input_step() const { return block_ * round_up(rows_, kPanel) + 16; }
  int gradient_step() const { return block_ * round_up(columns_, kPanel) + 16; }
  int sum_step() const { return rows_ * columns_ + 16; }

  void compute(float* result, int begin, int end, int row, int column, float* local) const {
    const int rows = std::min(rows_, inputs_ - row);
    const int columns = std::min(columns_, outputs_ - column);
    float* gradients = local + kWinogradPoints * input_step();
    float* sums = gradients + kWinogradPoints * gradient_step();
    float* zeros = sums + kWinogradPoints * sum_step();
    fill_floats(zeros, 0, std::max(rows, columns));
    TilePixels pixels;
    for (int first = begin; first < end; first += block_) {
      const int tiles = std::min(block_, end - first);
      for (int i = 0; i < tiles; ++i) {
        tiling_.find_inputs(first + i, *x_ + row, x_grid_, zeros, pixels);
        transform_input(pixels, rows, local + i * kPanel, input_step(), block_ * kPanel);
        tiling_.find_outputs(first + i, *dy_ + column, dy_grid_, zeros, pixels);
        transform_gradient(tiling_.taps(), pixels, columns, gradients + i * kPanel, gradient_step(), block_ * kPanel);
      }
      Product product{.rows = rows,
                      .columns = round_up(columns, 4),
                      .a_rows = a_rows_.data(),
                      .run_length = tiles,
                      .panel_step = block_ * kPanel,
                      .c_rows = c_rows_.data(),
                      .accumulate = first > begin};
      Lookahead lookahead(kWinogradPoints * tile_count(rows, columns));
      product.lookahead = &lookahead;
      for (const bool inputs : {true, false}) {
        const auto [start, length] =
            tiling_.range(first + tiles, first + 2 * tiles, inputs ? x_grid_ : dy_grid_, inputs);
        lookahead.add(*(inputs ? x_ : dy_) + start, length);
      }
      for (int point = 0; point < kWinogradPoints; ++point) {
        product.a = local + point * input_step();
        product.b = gradients + point * gradient_step();
        product.c = sums + point * sum_step();
        multiply_panels(product);
      }
    }
    for (int i = 0; i < rows; ++i) {
      restore_filters(tiling_.taps(), sums + c_rows_[i], sum_step(), columns, result + (row + i) * outputs_ + column,
                      inputs_ * outputs_);
    }
  }

  Address x_;
  Address dy_;
  Address result_;
  int size_;
  int inputs_;
  int outputs_;
  PixelGrid x_grid_;
  PixelGrid dy_grid_;
  WinogradTiling tiling_;
  int rows_;     // input channels in a rectangle
  int columns_;  // output channels in it
  int rectangles_;
  int shards_;
  int block_;
  std::vector<int> a_rows_;
  std::vector<int> c_rows_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_winograd_filter_gradient(const Window& window, const Operands& operands) {
  return std::make_unique<WinogradFilterGradientKernel>(window, operands);
}

}  // namespace convlet::simd
