#include "backend/simd/tiles.h"

#include <algorithm>
#include <array>
#include <utility>

namespace convlet::simd {
namespace {

enum class ProductForm : uint8_t { Plain, Transposed, Panels };

// The part of a product that one panel gives.
struct Strip {
  const float* a;
  const float* b;
  float* c;
  int width;
  bool clamps;
  float bias[kPanel];
};

template <int kRows>
CONVLET_INLINE void advance(const float* (&rows)[kRows], int floats) {
#pragma unroll
  for (int r = 0; r < kRows; ++r) rows[r] = opaque(rows[r] + floats);
}

template <int kRows, int kVectors>
struct Tile {
  Vec sums[kRows][kVectors];

  CONVLET_INLINE Tile() : sums{} {}

  CONVLET_INLINE explicit Tile(const Strip& strip) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) sums[r][v] = load(strip.bias + 4 * v);
    }
  }

  // Adds the outer product of a row of B and a column of A, which is read by a(row).
  template <class Read>
  CONVLET_INLINE void add(const float* b, const Read& a) {
    Vec weights[kVectors];
#pragma unroll
    for (int v = 0; v < kVectors; ++v) weights[v] = load(b + 4 * v);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) sums[r][v] = multiply_add(a(r), weights[v], sums[r][v]);
    }
  }

  // Adds `length` such products, from floats kStep apart in each row. Moves `a` and `b` on to the last group of four.
  template <int kStep = 1>
  CONVLET_INLINE void add_run(const float* (&a)[kRows], const float*& b, int length) {
    const auto step = [&](int k) { add(b + k * kPanel, [&](int r) { return load_splat(a[r] + k * kStep); }); };
    // The early exits also put each step in a basic block of its own. In a single block, LLVM and Binaryen interleave
    // them, and the sums spill.
    for (;; length -= 4, b = opaque(b + 4 * kPanel), advance(a, 4 * kStep)) {
      step(0);
      if (length == 1) break;
      step(1);
      if (length == 2) break;
      step(2);
      if (length == 3) break;
      step(3);
      if (length == 4) break;
    }
  }

  // With kIsBare, the columns fill their vectors and nothing is clamped.
  template <bool kIsBare>
  CONVLET_INLINE void store_at(const Product& product, const Strip& strip, int row) {
    const auto lanes = [last = kIsBare ? 4 : strip.width - 4 * (kVectors - 1)](int v) {
      return v + 1 < kVectors ? 4 : last;
    };
    float* c = strip.c;
    const int* c_rows = opaque(product.c_rows + row);
    if (product.accumulate) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) sums[r][v] += load_some(c + c_rows[r] + 4 * v, lanes(v));
      }
    }
    if (!kIsBare && strip.clamps) {
      const Vec low = load_splat(&product.bias_and_clamp.low);
      const Vec high = load_splat(&product.bias_and_clamp.high);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) sums[r][v] = clamp(sums[r][v], low, high);
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float* to = opaque(c + c_rows[r]);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) store_some(to + 4 * v, sums[r][v], lanes(v));
    }
  }
};

// Computes the rows in [row, end) of a strip; their number is a multiple of kRows.
template <ProductForm kForm, int kRows, int kVectors>
void run_tiles(const Product& product, const Strip& strip, int row, int end) {
  for (; row < end; row += kRows) {
    auto tile = kForm == ProductForm::Panels ? Tile<kRows, kVectors>() : Tile<kRows, kVectors>(strip);
    const float* b = strip.b;
    const int* run = product.runs;
    const int* const last_run = run + product.run_count;
    if constexpr (kForm == ProductForm::Transposed) {
      const float* corner = strip.a + row;
      for (; run != last_run; ++run, b = opaque(b + kPanel)) {
        const float* a = opaque(corner + *run);
        tile.add(b, [&](int r) { return load_splat(a + r); });
      }
    } else {
      const int length = product.run_length;
      const float* a[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) a[r] = strip.a + product.a_rows[row + r];
      if constexpr (kForm == ProductForm::Panels) tile.template add_run<kPanel>(a, b, length);
      for (int position = 0; kForm != ProductForm::Panels && run != last_run; ++run) {
        advance(a, *run - position);
        position = *run;
        tile.add_run(a, b, length);
        position += (length - 1) & ~3;
        b = opaque(b + (((length - 1) & 3) + 1) * kPanel);
      }
    }
    tile.template store_at<kForm == ProductForm::Panels>(product, strip, row);
    if (kForm == ProductForm::Panels) product.lookahead->step();
  }
}

using TileFunction = void (*)(const Product&, const Strip&, int, int);

// Indexed by the number of rows minus one, then by the number of vectors minus one.
template <ProductForm kForm, int... kIndex>
constexpr auto tile_table(std::integer_sequence<int, kIndex...> /*rows*/) {
  return std::array{std::array<TileFunction, 2>{run_tiles<kForm, kIndex + 1, 1>, run_tiles<kForm, kIndex + 1, 2>}...};
}

template <ProductForm kForm, int kRows>
void run_strips(const Product& product) {
  static constexpr auto kTiles = tile_table<kForm>(std::make_integer_sequence<int, kRows>());
  // A short tile has too few sums to hide the latency of a multiply-add, so tiles differ by one row at most.
  const int tiles = divide_up(product.rows, kRows);
  const int height = product.rows / tiles;
  const int split = product.rows % tiles * (height + 1);
  for (int column = 0; column < product.columns; column += kPanel) {
    Strip strip{product.a,
                product.b + column / kPanel * product.panel_step,
                product.c + column,
                std::min(kPanel, product.columns - column),
                product.bias_and_clamp.clamps(),
                {}};
    if (product.bias_and_clamp.bias) copy_floats(strip.bias, product.bias_and_clamp.bias + column, strip.width);
    const int wide = strip.width > 4 ? 1 : 0;
    if (split > 0) kTiles[height][wide](product, strip, 0, split);
    kTiles[height - 1][wide](product, strip, split, product.rows);
  }
}

// The first `rows` rows of one product, a multiple of kTileRows.
[[gnu::noinline]] void run_shallow_tiles(const Product& product, const float* first_a, const float* panel,
                                         float* first_c, int rows) {
  const int a_step = product.a_rows[1];
  const int c_step = product.c_rows[1];
  for (int column = 0; column < product.columns; column += kPanel, panel += product.panel_step) {
    const float* a = first_a;
    float* c = first_c + column;
    for (int left = rows; left > 0; left -= kTileRows) {
      const float* starts[kTileRows];
#pragma unroll
      for (int r = 0; r < kTileRows; ++r, a = opaque(a + a_step)) starts[r] = a;
      const float* b = panel;
      Tile<kTileRows, 2> tile;
      tile.add_run(starts, b, product.run_length);
#pragma unroll
      for (int r = 0; r < kTileRows; ++r, c = opaque(c + c_step)) {
        store(c, tile.sums[r][0]);
        store(c + 4, tile.sums[r][1]);
      }
      product.lookahead->step();
    }
  }
}

constexpr int kNarrowRows = 6;

[[gnu::noinline]] void run_narrow_tile(const Product& product, int row, int column) {
  const int rows = std::min(kNarrowRows, product.rows - row);
  const int length = product.run_length;
  const float* starts[kNarrowRows];
#pragma unroll
  for (int r = 0; r < kNarrowRows; ++r) starts[r] = product.a + product.a_rows[row + std::min(r, rows - 1)];
  Vec sums[kNarrowRows] = {};
  const float* b = product.b + column * product.panel_step;
  for (int run = 0; run < product.run_count; ++run) {
    int at = product.runs[run];
    for (const float* stop = b + (length & ~3); b != stop; b += 4, at += 4) {
      const Vec weights = load(b);
#pragma unroll
      for (int r = 0; r < kNarrowRows; ++r) sums[r] = multiply_add(load(starts[r] + at), weights, sums[r]);
    }
    for (const float* stop = b + (length & 3); b != stop; ++b, ++at) {
      const Vec weight = load_some(b, 1);
#pragma unroll
      for (int r = 0; r < kNarrowRows; ++r) sums[r] = multiply_add(load_some(starts[r] + at, 1), weight, sums[r]);
    }
  }
  const BiasAndClamp& bias_and_clamp = product.bias_and_clamp;
  const float bias = bias_and_clamp.bias ? bias_and_clamp.bias[column] : 0;
#pragma unroll
  for (int r = 0; r < kNarrowRows; ++r) {
    if (r >= rows) break;
    const Vec sum = splat(sum_lanes(sums[r]) + bias);
    product.c[product.c_rows[row + r] + column] = clamp(sum, splat(bias_and_clamp.low), splat(bias_and_clamp.high))[0];
  }
}

}  // namespace

void multiply(const Product& product) { run_strips<ProductForm::Plain, kTileRows>(product); }
void multiply_transposed(const Product& product) { run_strips<ProductForm::Transposed, kTileRows>(product); }
void multiply_panels(const Product& product) { run_strips<ProductForm::Panels, kTileRows>(product); }

void multiply_shallow(const Product& first, const ProductSeries& series) {
  Product product = first;
  for (int i = 0; i < series.count; ++i) {
    if (first.rows % kTileRows == 0) {
      run_shallow_tiles(first, product.a, product.b, product.c, first.rows);
    } else {
      multiply(product);
    }
    product.a += series.a_step;
    product.b += series.b_step;
    product.c += series.c_step;
  }
}

void multiply_narrow(const Product& product) {
  for (int row = 0; row < product.rows; row += kNarrowRows) {
    for (int column = 0; column < product.columns; ++column) run_narrow_tile(product, row, column);
  }
}

void pack_panels(float* to, int panel_step, const float* from, int row_step, int column_step, int rows, int columns) {
  for (int column = 0; column < columns; column += kPanel) {
    const int width = std::min(kPanel, columns - column);
    float* panel = to + column / kPanel * panel_step;
    const float* source = from + column * column_step;
    if (column_step != 1) {
      if (width < kPanel) fill_floats(panel, 0, rows * kPanel);
      transpose_floats(panel, kPanel, source, column_step, width, rows);
    } else if (width == kPanel) {
      for (int k = 0; k < rows; ++k) {
        const float* line = opaque(source + k * row_step);
        float* packed = opaque(panel + k * kPanel);
        store(packed, load(line));
        store(packed + 4, load(line + 4));
      }
    } else {
      for (int k = 0; k < rows; ++k) {
        store(panel + k * kPanel, load_some(source + k * row_step, width));
        store(panel + k * kPanel + 4, width > 4 ? load_some(source + k * row_step + 4, width - 4) : Vec{});
      }
    }
  }
}

void list_offsets(int* to, int count, int first, int step) {
  int i = 0;
  if (count >= 4) {
    Ints offsets = Ints{0, 1, 2, 3} * step + first;
    for (; i + 4 <= count; i += 4, offsets += 4 * step) wasm_v128_store(to + i, offsets);
  }
  for (; i < count; ++i) to[i] = first + i * step;
}

}  // namespace convlet::simd
