#include "backend/simd/routines/element_routine.h"

#include <bit>

#include "backend/simd/routines/row_math.h"

namespace convlet::simd {
namespace {

enum ElementParameter : uint8_t { kAddresses = 0, kConstants = 1, kRowCount = 3, kColumnCount = 4 };

class ElementWriter {
 public:
  ElementWriter(const std::vector<Instruction>& code, const std::vector<Stream>& streams, std::vector<float>& constants)
      : code_(code), streams_(streams), constants_(constants), totals_(streams.size()) {
    for (size_t i = 0; i < streams.size(); ++i) writer_.load_word(kAddresses, static_cast<int>(i));
  }

  // After the whole vectors of a row it takes `tail` columns, and in single rows then one at a time.
  void write_rows(Unrolling unrolling, int tail) {
    const int rows = unrolling == Unrolling::Rows ? 4 : 1;
    const int totals = unrolling == Unrolling::None ? 1 : 4;
    writer_.begin_loop(kRowCount, rows);
    const Word columns = writer_.word(kColumnCount);
    cursors_ = columns + 1;
    for (int i = 0; i < std::ssize(streams_); ++i) {
      writer_.word(kStarts + i);
      if (!reduces_columns(streams_[i])) continue;
      totals_[i] = identity(streams_[i]);
      for (int copy = 1; copy < totals; ++copy) identity(streams_[i]);
    }
    if (unrolling == Unrolling::Columns) write_columns(columns, 4, 4, true);
    write_columns(columns, rows, 4);
    if (tail > (rows == 1 ? 1 : 0)) write_columns(columns, rows, tail);
    if (rows == 1) write_columns(columns, 1, 1);
    for (int i = 0; i < std::ssize(streams_); ++i) {
      const Stream& stream = streams_[i];
      for (int row = 0; row < rows && reduces_columns(stream); ++row) {
        Lanes total = totals_[i] + row;
        for (int copy = rows; copy < totals; ++copy) total = combine(stream, total, totals_[i] + copy);
        for (const int order : {0x2301, 0x1032}) total = combine(stream, total, writer_.shuffle(total, total, order));
        put(i, row, total, 1);
      }
      writer_.advance(kStarts + i, offset_of(stream, rows));
    }
    writer_.end_loop();
  }

  Routine finish() const { return writer_.finish(); }

 private:
  // The streams' addresses at the start of a row are the first Words after the parameters.
  static constexpr Word kStarts = Routine::kParameters;

  // A comparison is kept as a mask, and becomes 1 or 0 only if arithmetic needs it.
  struct Computed {
    Rows number;
    Rows mask;
  };

  static bool reduces_columns(const Stream& stream) {
    return stream.use >= Stream::Use::Sum && stream.column_step == 0;
  }
  // It may wrap around, but only for rows that do not exist.
  int offset_of(const Stream& stream, int row) const { return static_cast<int>(int64_t{row} * step_of(stream)); }
  int step_of(const Stream& stream) const { return is_across_ ? 4 * stream.column_step : stream.row_step; }

  RowMath math() { return {writer_, rows_, kConstants, constants_}; }

  Lanes identity(const Stream& stream) {
    return stream.use == Stream::Use::Sum ? writer_.zero() : math().number(-kInfinity)[0];
  }

  // In a maximum, a NaN on either side wins.
  Lanes combine(const Stream& stream, Lanes a, Lanes b) {
    if (stream.use == Stream::Use::Sum) return writer_.apply(LaneOp::Add, a, b);
    const Lanes greater = writer_.apply(LaneOp::Greater, a, b);
    return writer_.apply(LaneOp::Or, greater, writer_.apply(LaneOp::NotEqual, b, b));
  }

  void put(int index, int row, Lanes value, int width) {
    const Stream& stream = streams_[index];
    const int offset = offset_of(stream, row);
    if (stream.use != Stream::Use::Store) value = combine(stream, writer_.load(cursors_ + index, offset, width), value);
    writer_.store(cursors_ + index, offset, value, width);
  }

  Rows read(int index) {
    const Stream& stream = streams_[index];
    Rows rows{.differ = step_of(stream) != 0};
    for (int row = 0; row < (rows.differ ? rows_ : 1); ++row) {
      const Lanes lanes = stream.column_step == 0 ? writer_.load_splat(cursors_ + index, offset_of(stream, row))
                                                  : writer_.load(cursors_ + index, offset_of(stream, row), width_);
      if (row == 0) rows.first = static_cast<int16_t>(lanes);
    }
    return rows;
  }

  void write_result(int index, Rows value) {
    const Stream& stream = streams_[index];
    if (stream.column_step == 1 && step_of(stream) == 0) {
      const auto pair = [&](int row) { return combine(stream, value[row], value[row + 1]); };
      const Lanes upper = rows_ == 1 ? value[0] : pair(0);
      return put(index, 0, rows_ == 1 ? upper : combine(stream, upper, pair(2)), width_);
    }
    for (int row = 0; row < rows_; ++row) {
      if (!reduces_columns(stream)) {
        put(index, row, value[row], width_);
        continue;
      }
      const int first_lanes = 0x0123 | 0x4444 >> 4 * width_;
      const Lanes term = width_ == 4 ? value[row] : writer_.shuffle(value[row], identity(stream), first_lanes);
      writer_.assign(totals_[index] + row, combine(stream, totals_[index] + row, term));
    }
  }

  // Inputs and literals are loaded where they are first needed, which keeps registers free.
  Rows number(int at) {
    Computed& value = values_[at];
    if (value.number) return value.number;
    if (value.mask) return value.number = math().apply(LaneOp::And, value.mask, math().number(1));
    for (int i = 0; i < std::ssize(streams_); ++i) {
      if (streams_[i].use == Stream::Use::Read && streams_[i].value == at) return value.number = read(i);
    }
    return value.number = math().number(code_[at].literal);
  }

  bool is_literal(int at, float value) const {
    return code_[at].op == Scalar::Literal && std::bit_cast<int>(code_[at].literal) == std::bit_cast<int>(value);
  }

  Computed compute(const Instruction& instruction) {
    const Scalar op = instruction.op;
    const auto [a, b, c] = instruction.operands;
    RowMath math = this->math();
    if (op == Scalar::Select) {
      const Rows tested = values_[a].mask ? Rows{} : number(a);
      const Rows mask = tested ? math.apply(LaneOp::NotEqual, tested, math.number(0)) : values_[a].mask;
      if (is_literal(b, 0)) return {math.apply(LaneOp::AndNot, number(c), mask)};
      const Rows chosen = number(b);
      return {is_literal(c, 0) ? math.apply(LaneOp::And, chosen, mask)
                               : math.apply(LaneOp::Choose, chosen, number(c), mask)};
    }
    if (op == Scalar::Mul && values_[a].mask && values_[b].mask) {
      return {.mask = math.apply(LaneOp::And, values_[a].mask, values_[b].mask)};
    }
    Rows in[3];
    for (int i = 0; i < operand_count(op); ++i) in[i] = number(instruction.operands[i]);
    if (op == Scalar::Less || op == Scalar::Equal) {
      return {.mask = math.apply(op == Scalar::Less ? LaneOp::Less : LaneOp::Equal, in[0], in[1])};
    }
    if (op == Scalar::Pow && is_literal(b, 2)) return {math.apply(LaneOp::Multiply, in[0], in[0])};
    return {math.evaluate(op, in[0], in[1], in[2])};
  }

  // With `is_across`, the `rows` vectors lie side by side in one row.
  void write_columns(Word columns, int rows, int width, bool is_across = false) {
    const int taken = is_across ? rows * width : width;
    rows_ = rows;
    width_ = width;
    is_across_ = is_across;
    values_.assign(code_.size(), {});
    writer_.begin_loop(columns, taken);
    for (int at = 0; at < std::ssize(code_); ++at) {
      if (operand_count(code_[at].op) > 0) values_[at] = compute(code_[at]);
      for (int i = 0; i < std::ssize(streams_); ++i) {
        if (streams_[i].use != Stream::Use::Read && streams_[i].value == at) write_result(i, number(at));
      }
    }
    for (int i = 0; i < std::ssize(streams_); ++i) writer_.advance(cursors_ + i, taken * streams_[i].column_step);
    writer_.end_loop();
  }

  const std::vector<Instruction>& code_;
  const std::vector<Stream>& streams_;
  std::vector<float>& constants_;
  RoutineWriter writer_;
  std::vector<Lanes> totals_;  // by stream: the first row's running total, if it reduces the columns
  std::vector<Computed> values_;
  Word cursors_ = 0;  // the first stream's present address
  int rows_ = 0;
  int width_ = 0;
  bool is_across_ = false;
};

}  // namespace

ElementRoutine::ElementRoutine(const std::vector<Instruction>& code, const std::vector<Stream>& streams, int tail,
                               Unrolling unrolling) {
  ElementWriter writer(code, streams, constants);
  writer.write_rows(unrolling, unrolling == Unrolling::None ? 0 : tail);
  if (unrolling == Unrolling::Rows) writer.write_rows(Unrolling::None, 0);
  routine = writer.finish();
}

}  // namespace convlet::simd
