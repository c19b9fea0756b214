// Matrix products. A task takes a rectangle of the result through the depth in slabs, which keeps B's part in L1 and
// long sums accurate. A constant B is packed once. Any other is packed by each task a slab at a time, so a large dense
// layer needs no second copy of its weights. A is read as it lies, transposed or not.
#include "backend/simd/memory.h"
#include "backend/simd/routines/epilogue.h"

namespace convlet::simd {
namespace {

constexpr int kSlab = 256;
constexpr int kTaskRows = 288;
// The part of B that a task packs at one time.
constexpr int kSlabColumns = 4 * kPanel;

class MatMulKernel final : public Kernel {
 public:
  [[clang::minsize]] MatMulKernel(const op::MatMul& op, const Operands& operands)
      : a_(operands.in[0].address),
        b_(operands.in[1].address),
        c_(operands.out[0].address),
        epilogue_(op.epilogue, operands, true, ElementLoop::Role::EpilogueOfColumns),
        transpose_a_(op.transpose_a),
        transpose_b_(op.transpose_b) {
    const Shape& shape = operands.out[0].shape;
    batch_ = rank(shape) == 3 ? shape[0] : 1;
    rows_ = shape[rank(shape) - 2];
    columns_ = shape.back();
    depth_ = element_count(operands.in[0].shape) / (batch_ * rows_);

    task_rows_ = even_part(rows_, kTaskRows);
    task_columns_ = round_up(divide_up(16 * kTaskFloats / task_rows_, depth_), kSlabColumns);
    // With nothing else to split, halve the rows, although both halves then pack B.
    const bool alone = batch_ == 1 && task_rows_ == rows_ && task_columns_ >= columns_;
    if (alone && rows_ >= 24 && int64_t{rows_} * columns_ * depth_ > 32 * kTaskFloats) {
      task_rows_ = divide_up(rows_, 2);
    }
    list_offsets(a_offsets_.data(), transpose_a_ ? std::min(kSlab, depth_) : task_rows_, 0,
                 transpose_a_ ? rows_ : depth_);
    list_offsets(c_rows_.data(), task_rows_, 0, columns_);

    epilogue_.note_parts();
    holds_filter = operands.in[1].constant != nullptr;
    if (holds_filter) {
      probe::note(Choice::Prepacked);
      packed_ = Memory(int64_t{batch_} * round_up(columns_, kPanel) * depth_);
      for (int matrix = 0; matrix < batch_; ++matrix) {
        pack(held_panel(matrix, 0), operands.in[1].constant, matrix, 0, depth_, 0, columns_);
      }
    }
    local_size = kSlab * kSlabColumns;
  }

  void run(const Executor& executor) override {
    const int down = divide_up(rows_, task_rows_);
    const int across = divide_up(columns_, task_columns_);
    const int64_t work = int64_t{task_rows_} * std::min(task_columns_, columns_) * depth_;
    executor.ranges(batch_ * down * across, static_cast<int>(8 * kTaskFloats / work),
                    [&](int begin, int end, float* local) {
                      for (int i = begin; i < end; ++i) {
                        compute(i / across / down, i / across % down * task_rows_, i % across * task_columns_, local);
                      }
                    });
  }

 private:
  float* held_panel(int matrix, int column) const {
    return packed_.data() + static_cast<size_t>(matrix * round_up(columns_, kPanel) + column) * depth_;
  }

  void pack(float* to, const float* b, int matrix, int k, int depth, int column, int columns) const {
    const int row_step = transpose_b_ ? 1 : columns_;
    const int column_step = transpose_b_ ? depth_ : 1;
    pack_panels(to, depth * kPanel, b + matrix * depth_ * columns_ + k * row_step + column * column_step, row_step,
                column_step, depth, columns);
  }

  void compute(int matrix, int row, int first_column, float* local) const {
    static constexpr int kWholeRow = 0;
    const int rows = std::min(task_rows_, rows_ - row);
    const int end_column = std::min(columns_, first_column + task_columns_);
    const int corner = (matrix * rows_ + row) * columns_;
    const float* a = *a_ + matrix * rows_ * depth_;
    for (int k = 0; k < depth_; k += kSlab) {
      const int depth = std::min(kSlab, depth_ - k);
      for (int column = first_column; column < end_column; column += kSlabColumns) {
        const int columns = std::min(kSlabColumns, end_column - column);
        if (!holds_filter) pack(local, *b_, matrix, k, depth, column, columns);
        const Product product{
            .rows = rows,
            .columns = columns,
            .a = a + (transpose_a_ ? k * rows_ + row : row * depth_ + k),
            .a_rows = a_offsets_.data(),
            .runs = transpose_a_ ? a_offsets_.data() : &kWholeRow,
            .run_count = transpose_a_ ? depth : 1,
            .run_length = transpose_a_ ? 1 : depth,
            .b = holds_filter ? held_panel(matrix, column) + k * kPanel : local,
            .panel_step = (holds_filter ? depth_ : depth) * kPanel,
            .c = *c_ + corner + column,
            .c_rows = c_rows_.data(),
            .accumulate = k > 0,
            .bias_and_clamp = k + depth == depth_ ? epilogue_.bias_and_clamp().from_column(column) : BiasAndClamp{}};
        (transpose_a_ ? multiply_transposed : multiply)(product);
      }
    }
    epilogue_.rest.run(0, corner + first_column, end_column - first_column, rows, columns_);
  }

  Address a_;
  Address b_;
  Address c_;
  Epilogue epilogue_;
  bool transpose_a_;
  bool transpose_b_;
  int batch_;
  int rows_;
  int columns_;
  int depth_;
  int task_rows_;
  int task_columns_;
  std::array<int, std::max(kSlab, kTaskRows)> a_offsets_{};  // of A's rows, or of its columns if it is transposed
  std::array<int, kTaskRows> c_rows_{};
  Memory packed_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::MatMul& op, const Operands& operands) {
  return std::make_unique<MatMulKernel>(op, operands);
}

}  // namespace convlet::simd
