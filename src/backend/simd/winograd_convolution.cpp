// A correlation by Winograd's method, chosen for 3x3 and 5x5 filters at stride 1 where winograd_pays(). A task
// transforms a few tiles, multiplies them by the transformed filter at each of the 36 points, and
// transforms back. The transforms mix all of a tile's pixels, so a NaN, an infinity or a huge value that marks missing
// data would spoil outputs whose windows do not hold it. Such a tile is computed by plain sums.
#include <cmath>

#include "backend/simd/correlation.h"
#include "backend/simd/winograd_tiles.h"

namespace convlet::simd {
namespace {

// Few tiles in a task leave room in L2 for the filter, and for what the task looks ahead to.
constexpr int kFewestTiles = 12;
// Every task reads the whole filter, so one with this many floats, too many for L2, needs more tiles to be worth it.
constexpr int kLargeFilter = 320 << 10;
constexpr int kMostTiles = 24;
// Output channels that are multiplied and transformed back together.
constexpr int kMostColumns = 64;

// A tile is searched for outliers only if size_of_products reaches this. Less implies inputs of at most a few thousand.
constexpr float kLargeProducts = 0x1p17F;
// A window whose values are all this many times smaller than its tile's largest would lose half of a float's digits.
constexpr float kOutlierRatio = 0x1p12F;

// Sums the magnitudes of a tile's products in four channels. Each channel depends on every input, so four are enough.
float size_of_products(const float* points, int step) {
  Vec sums[2] = {};
  for (int point = 0; point < kWinogradPoints; point += 2, points += 2 * step) {
    sums[0] += magnitude(load(points));
    sums[1] += magnitude(load(points + step));
  }
  return sum_lanes(sums[0] + sums[1]);
}

class WinogradMethod final : public CorrelationMethod {
 public:
  [[clang::minsize]] explicit WinogradMethod(const Correlation& problem)
      : problem_(problem),
        tiling_(problem.window, problem.batch),
        columns_(even_part(problem.outputs, kMostColumns, 8)) {
    // A last part needs a whole vector of channels.
    while ((problem.outputs - 1) % columns_ < 3) columns_ += kPanel;
    looks_ahead_ = problem.batch * problem.window.y.input * problem.window.x.input * problem.inputs >= kLookaheadFloats;
    const bool is_filter_large = kWinogradPoints * point_step() > kLargeFilter;
    const int most =
        is_filter_large || (!looks_ahead_ && tiling_.count() >= 16 * kMostTiles) ? kMostTiles : kFewestTiles;
    task_tiles_ = even_part(tiling_.count(), most, kTileRows);
    // With very few tiles, tasks take a part of the channels each, though all must then transform the same input.
    task_columns_ = divide_up(tiling_.count(), task_tiles_) < kEnoughTasks / 2 ? columns_ : problem.outputs;
    list_offsets(a_rows_.data(), task_tiles_, 0, round_up(problem.inputs, 4));
    list_offsets(c_rows_.data(), task_tiles_, 0, output_pitch());
    whole_pixels = task_columns_ >= problem.outputs && problem.window.y.dilation == 1 && problem.window.x.dilation == 1;
    tasks = divide_up(tiling_.count(), task_tiles_) * divide_up(problem.outputs, task_columns_);
    reads_weights = true;
    probe::note(Choice::Winograd);
    packed_size = int64_t{kWinogradPoints} * point_step();
    local_size = kWinogradPoints * input_step() + task_tiles_ * output_pitch() + std::max(problem.inputs, columns_);
  }

  void pack(const float* filter, float* packed, const Executor& executor) const override {
    constexpr int kRows = 16;
    const FilterView& view = problem_.filter;
    const int taps = tiling_.taps();
    executor.each(divide_up(problem_.outputs, kPanel), [&](int panel, float* /*local*/) {
      float plain[25 * kRows * kPanel];
      for (int row = 0; row < problem_.inputs; row += kRows) {
        const int rows = std::min(kRows, problem_.inputs - row);
        const int corner = view.origin + row * view.input_step + panel * kPanel * view.output_step;
        for (int tap = 0; tap < taps * taps; ++tap) {
          pack_panels(plain + tap * kRows * kPanel, 0,
                      filter + (corner + tap / taps * view.y_step + tap % taps * view.x_step), view.input_step,
                      view.output_step, rows, std::min(kPanel, problem_.outputs - panel * kPanel));
        }
        transform_filters(taps, plain, kRows * kPanel, rows * kPanel, packed + (panel * problem_.inputs + row) * kPanel,
                          point_step());
      }
    });
  }

  void run(const float* input, const float* packed, float* output, const Epilogue& epilogue, bool with_rest,
           const Executor& executor) const override {
    const int parts = divide_up(problem_.outputs, task_columns_);
    executor.each(tasks, [&](int task, float* local) {
      const int first = task / parts * task_tiles_;
      const int tiles = std::min(task_tiles_, tiling_.count() - first);
      float* products = local + kWinogradPoints * input_step();
      // Zeros for the inputs past an edge, and then a place to drop such outputs.
      float* outside = products + task_tiles_ * output_pitch();
      fill_floats(outside, 0, problem_.inputs);
      const PixelGrid grid = PixelGrid::dense(problem_.window.y.input, problem_.window.x.input, problem_.inputs);
      TilePixels pixels;
      for (int i = 0; i < tiles; ++i) {
        tiling_.find_inputs(first + i, input, grid, outside, pixels);
        transform_input(pixels, problem_.inputs, local + a_rows_[i], input_step(), kPanel);
      }
      const int begin = task % parts * task_columns_;
      Lookahead lookahead(kWinogradPoints * tile_count(tiles, task_columns_));
      if (looks_ahead_) {
        const auto [start, length] = tiling_.range(first + tiles, first + 2 * tiles, grid, true);
        lookahead.add(input + start, length);
      }
      if (looks_ahead_ && with_rest) {
        const auto [start, length] = tiling_.range(first, first + tiles, problem_.output, false);
        epilogue.look_ahead(lookahead, start, length);
        lookahead.add(output + start, length);
      }
      for (int column = begin; column < std::min(problem_.outputs, begin + task_columns_); column += columns_) {
        const int columns = std::min(columns_, problem_.outputs - column);
        multiply_points(local, packed + column * problem_.inputs, products, tiles, columns, lookahead);
        for (int i = 0; i < tiles; ++i) {
          const float size = size_of_products(products + c_rows_[i], columns_);
          if (size < kLargeProducts || (std::isfinite(size) && !has_outlier(first + i, input, grid))) {
            tiling_.find_outputs(first + i, output + column, problem_.output, outside, pixels);
            transform_output(tiling_.taps(), products + c_rows_[i], columns_, columns,
                             epilogue.bias_and_clamp().from_column(column), pixels);
          } else {
            sum_plainly(first + i, input, grid, output, column, column + columns, epilogue.bias_and_clamp());
          }
        }
      }
      if (!with_rest || epilogue.rest.empty()) return;
      epilogue.rest.start_task(task);
      for (int tile = first; tile < first + tiles;) {
        const PixelBlock strip = tiling_.take_strip(tile, first + tiles);
        epilogue.rest.run(task, problem_.output.at(strip.image, strip.y, strip.x), strip.columns * problem_.outputs,
                          strip.rows, problem_.window.x.output * problem_.outputs);
      }
    });
  }

 private:
  // Inputs and filters are laid out point by point and products tile by tile, so that each is read in order.
  // These are the steps from one point, or tile, to the next. An extra cache line keeps them in different cache sets.
  int input_step() const { return task_tiles_ * round_up(problem_.inputs, 4) + 16; }
  int output_pitch() const { return kWinogradPoints * columns_ + 16; }
  int point_step() const { return round_up(problem_.outputs, kPanel) * problem_.inputs + 16; }

  void multiply_points(const float* inputs, const float* filters, float* products, int tiles, int columns,
                       Lookahead& lookahead) const {
    static constexpr int kWholeRow = 0;
    multiply_shallow({.rows = tiles,
                      .columns = round_up(columns, kPanel),
                      .a = inputs,
                      .a_rows = a_rows_.data(),
                      .runs = &kWholeRow,
                      .run_count = 1,
                      .run_length = problem_.inputs,
                      .b = filters,
                      .panel_step = problem_.inputs * kPanel,
                      .c = products,
                      .c_rows = c_rows_.data(),
                      .lookahead = &lookahead},
                     {kWinogradPoints, input_step(), point_step(), columns_});
  }

  // Whether the tile holds a value that is far larger than all those in one of its windows.
  [[gnu::noinline]] bool has_outlier(int tile, const float* input, const PixelGrid& grid) const {
    TilePixels pixels;
    tiling_.find_inputs(tile, input, grid, nullptr, pixels);
    std::array<float, kWinogradPoints> sizes{};
    for (int pixel = 0; pixel < kWinogradPoints; ++pixel) {
      const float* from = pixels.at[pixel / 6 * TilePixels::kPitch + pixel % 6];
      Vec most{};
      for (int k = 0; from != nullptr && k < problem_.inputs; k += 4) {
        most = greater(most, magnitude(load(from + std::min(k, problem_.inputs - 4))));
      }
      sizes[pixel] = sum_lanes(most);
    }
    const float small = *std::ranges::max_element(sizes) / kOutlierRatio;
    const int taps = tiling_.taps();
    const int side = 7 - taps;
    // Outputs past the image's edge are dropped, so their windows do not count.
    tiling_.find_outputs(tile, input, {}, nullptr, pixels);
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        bool is_dwarfed = pixels.at[y * TilePixels::kPitch + x] != nullptr;
        for (int tap = 0; is_dwarfed && tap < taps * taps; ++tap) {
          is_dwarfed = sizes[(y + tap / taps) * 6 + x + tap % taps] < small;
        }
        if (is_dwarfed) return true;
      }
    }
    return false;
  }

  // Computes the channels in [begin, end) of one tile's outputs.
  [[gnu::noinline, clang::minsize]] void sum_plainly(int tile, const float* input, const PixelGrid& grid, float* output,
                                                     int begin, int end, const BiasAndClamp& bias_and_clamp) const {
    TilePixels inputs;
    TilePixels outputs;
    tiling_.find_inputs(tile, input, grid, nullptr, inputs);
    tiling_.find_outputs(tile, output, problem_.output, nullptr, outputs);
    const FilterView& view = problem_.filter;
    const int taps = tiling_.taps();
    const int side = 7 - taps;
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const int corner = pixel / side * TilePixels::kPitch + pixel % side;
      for (int channel = begin; outputs.at[corner] != nullptr && channel < end; ++channel) {
        float sum = bias_and_clamp.bias ? bias_and_clamp.bias[channel] : 0;
        // Stopping at a NaN keeps a step that has diverged everywhere as quick as any other.
        for (int tap = 0; tap < taps * taps && !std::isnan(sum); ++tap) {
          const float* from = inputs.at[corner + tap / taps * TilePixels::kPitch + tap % taps];
          const float* weights = *problem_.weights + (view.origin + tap / taps * view.y_step +
                                                      tap % taps * view.x_step + channel * view.output_step);
          for (int k = 0; from != nullptr && k < problem_.inputs && !std::isnan(sum); ++k) {
            sum += from[k] * weights[k * view.input_step];
          }
        }
        outputs.at[corner][channel] = clamp(splat(sum), splat(bias_and_clamp.low), splat(bias_and_clamp.high))[0];
      }
    }
  }

  Correlation problem_;
  WinogradTiling tiling_;
  int columns_;
  bool looks_ahead_;
  int task_tiles_;
  int task_columns_;
  std::array<int, kMostTiles> a_rows_{};
  std::array<int, kMostTiles> c_rows_{};
};

}  // namespace

[[clang::minsize]] std::unique_ptr<CorrelationMethod> make_winograd_method(const Correlation& correlation) {
  return std::make_unique<WinogradMethod>(correlation);
}

}  // namespace convlet::simd
