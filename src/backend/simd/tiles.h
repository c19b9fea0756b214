// The micro-kernels behind every convolution and matrix product. Each keeps a tile of C = A B in registers. A is
// addressed through two tables, so that it can be the windows of an image as well as a matrix. B is packed in panels.
#pragma once

#include "backend/simd/lookahead.h"

namespace convlet::simd {

// The columns of a panel. A panel holds its rows one after another, padded with zeros.
inline constexpr int kPanel = 8;

// x86 has 15 vector registers for wasm. Six rows take 12 sums, two vectors of B and one of A. Without a fused
// multiply-add the products need registers too.
#ifdef __wasm_relaxed_simd__
inline constexpr int kTileRows = 6;
#else
inline constexpr int kTileRows = 4;
#endif

// What is stored is clamp(sum + bias[column], low, high).
struct BiasAndClamp {
  const float* bias = nullptr;
  float low = -kInfinity;
  float high = kInfinity;

  bool clamps() const { return low != -kInfinity || high != kInfinity; }
  bool changes_sums() const { return bias != nullptr || clamps(); }
  BiasAndClamp from_column(int column) const { return {bias ? bias + column : nullptr, low, high}; }
};

// Row i of A is `run_count` runs of `run_length` floats, run r starting at a + a_rows[i] + runs[r]. Row i of C is
// `columns` floats at c + c_rows[i].
struct Product {
  int rows = 0;
  int columns = 0;
  const float* a = nullptr;
  const int* a_rows = nullptr;
  const int* runs = nullptr;
  int run_count = 0;
  int run_length = 1;
  const float* b = nullptr;
  int panel_step = 0;  // floats from one panel to the next
  float* c = nullptr;
  const int* c_rows = nullptr;
  bool accumulate = false;  // C's old contents join the sum
  BiasAndClamp bias_and_clamp;
  Lookahead* lookahead = nullptr;  // multiply_shallow and multiply_panels need one, and step it after each tile
};

void multiply(const Product& product);

// How many tiles a product has.
constexpr int tile_count(int rows, int columns) { return divide_up(rows, kTileRows) * divide_up(columns, kPanel); }

// `count` products of one shape, whose operands lie evenly apart.
struct ProductSeries {
  int count = 0;
  int a_step = 0;
  int b_step = 0;
  int c_step = 0;
};

// For products so shallow that setting up a tile would cost a good part of it. There is one run, rows are evenly spaced
// from offset 0, the columns fill their panels, and the sums are stored as they are.
void multiply_shallow(const Product& first, const ProductSeries& series);

// For a transposed A: runs have length 1, and rows are adjacent floats. `a_rows` is not read.
void multiply_transposed(const Product& product);

// For an A whose transpose is packed in panels too: a row is `run_length` floats that lie kPanel apart. `runs` is not
// read, the columns are a multiple of four, and there is no bias or clamp.
void multiply_panels(const Product& product);

// For up to three columns, where a panel would be mostly padding: vectors lie along the runs. Each "panel" is a single
// column. Does not accumulate.
void multiply_narrow(const Product& product);

// B[k][j] = from[k * row_step + j * column_step], where one of the steps is 1, goes into panels `panel_step` apart.
void pack_panels(float* to, int panel_step, const float* from, int row_step, int column_step, int rows, int columns);

// to[i] = first + i * step
void list_offsets(int* to, int count, int first, int step);

}  // namespace convlet::simd
