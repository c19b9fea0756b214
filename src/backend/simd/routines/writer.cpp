#include "backend/simd/routines/writer.h"

#include <algorithm>
#include <string_view>

#include "backend/simd/thread_pool.h"
#include "graph/error.h"

namespace convlet::simd {
namespace {

enum Opcode : uint8_t {
  kLoop = 0x03,
  kIf = 0x04,
  kEnd = 0x0b,
  kBranchIf = 0x0d,
  kCallIndirect = 0x11,
  kGet = 0x20,
  kSet = 0x21,
  kLoadWord = 0x28,
  kNumber = 0x41,
  kAtLeast = 0x4e,
  kAddWords = 0x6a,
  kVector = 0xfd,  // followed by a VectorOpcode or a LaneOp
};

enum VectorOpcode : uint8_t {
  kLoad = 0x00,
  kLoadSplat = 0x09,
  kStore = 0x0b,
  kLiteral = 0x0c,
  kShuffle = 0x0d,
  kLoadLane = 0x56,
  kStoreLane = 0x5a,
  kStorePair = 0x5b,
  kLoadOne = 0x5c,
  kLoadPair = 0x5d,
};

constexpr int kNoResult = 0x40;
constexpr int kRelaxedChoose = 0x10b;

// In LEB128.
void append_unsigned(std::string& to, uint32_t value) {
  for (; value >= 0x80; value >>= 7) to += static_cast<char>(value | 0x80);
  to += static_cast<char>(value);
}

}  // namespace

void RoutineWriter::write(int opcode, uint32_t immediate) {
  code_ += static_cast<char>(opcode);
  append_unsigned(code_, immediate);
}

// In signed LEB128.
void RoutineWriter::write_number(int value) {
  code_ += static_cast<char>(kNumber);
  for (; value < -0x40 || value >= 0x40; value >>= 7) code_ += static_cast<char>(value | 0x80);
  code_ += static_cast<char>(value & 0x7f);
}

void RoutineWriter::write_access(int opcode, int offset) {
  write(kVector, opcode);
  write(0, static_cast<uint32_t>(offset) * sizeof(float));  // the 0 promises no alignment
}

void RoutineWriter::get(int local) {
  if (local != kNone) write(kGet, local);
}

Word RoutineWriter::new_word() {
  expect(words_ < kMostWords, "a routine has few addresses");
  write(kSet, words_);
  return words_++;
}

Lanes RoutineWriter::new_lanes() {
  write(kSet, lanes_);
  most_lanes_ = std::max(most_lanes_, lanes_ + 1);
  return lanes_++;
}

Word RoutineWriter::word(Word from, int plus) {
  get(from);
  write_number(plus);
  if (from != kNone) code_ += static_cast<char>(kAddWords);
  return new_word();
}

Word RoutineWriter::load_word(Word table, int index) {
  get(table);
  write(kLoadWord, 0);
  append_unsigned(code_, index * sizeof(float*));
  return new_word();
}

void RoutineWriter::advance(Word address, int floats) {
  if (floats == 0) return;
  get(address);
  write_number(static_cast<int>(static_cast<uint32_t>(floats) * sizeof(float)));
  code_ += static_cast<char>(kAddWords);
  write(kSet, address);
}

void RoutineWriter::write_test(const Loop& loop) {
  get(loop.count);
  write_number(loop.step);
  code_ += static_cast<char>(kAtLeast);
}

void RoutineWriter::begin_loop(Word count, int step) {
  write_test(loops_.emplace_back(count, step, words_, lanes_));
  write(kIf, kNoResult);
  write(kLoop, kNoResult);
}

void RoutineWriter::begin_times(int count) {
  begin_loop(word(kNone, count));
  --loops_.back().words;  // the counter ends with the loop too
}

void RoutineWriter::end_loop() {
  const Loop& loop = loops_.back();
  words_ = loop.words;
  lanes_ = loop.lanes;
  get(loop.count);
  write_number(-loop.step);
  code_ += static_cast<char>(kAddWords);
  write(kSet, loop.count);
  write_test(loop);
  write(kBranchIf, 0);
  write(kEnd, kEnd);
  loops_.pop_back();
}

Lanes RoutineWriter::zero() {
  write(kVector, kLiteral);
  code_.append(sizeof(Vec), 0);
  return new_lanes();
}

Lanes RoutineWriter::load(Word address, int offset, int width) {
  if (width == 3) get(address);
  get(address);
  write_access(width == 4 ? kLoad : width == 1 ? kLoadOne : kLoadPair, offset);
  if (width == 3) {
    write_access(kLoadLane, offset + 2);
    code_ += '\2';  // the lane
  }
  return new_lanes();
}

Lanes RoutineWriter::load_splat(Word address, int offset) {
  get(address);
  write_access(kLoadSplat, offset);
  return new_lanes();
}

void RoutineWriter::store(Word address, int offset, Lanes value, int width) {
  for (int lane = 0; lane < width; lane += width == 4 ? 4 : 2) {
    get(address);
    get(value);
    write_access(width == 4 ? kStore : width - lane == 1 ? kStoreLane : kStorePair, offset + lane);
    if (width < 4) code_ += static_cast<char>(lane);
  }
}

Lanes RoutineWriter::apply(LaneOp op, Lanes a, Lanes b, Lanes c) {
  get(a);
  get(b);
  if (op == LaneOp::MultiplyAdd && !has_relaxed_simd()) {
    write(kVector, static_cast<int>(LaneOp::Multiply));
    op = LaneOp::Add;
  }
  get(c);
  if (op == LaneOp::IntsLeft23 || op == LaneOp::IntsRight23) write_number(23);
  write(kVector, op == LaneOp::Choose && has_relaxed_simd() ? kRelaxedChoose : static_cast<int>(op));
  return new_lanes();
}

Lanes RoutineWriter::shuffle(Lanes a, Lanes b, int order) {
  get(a);
  get(b);
  write(kVector, kShuffle);
  for (int byte = 0; byte < 16; ++byte) code_ += static_cast<char>((order >> (12 - byte / 4 * 4) & 7) * 4 + byte % 4);
  return new_lanes();
}

Lanes RoutineWriter::call(Vec (*function)(Vec, Vec), Lanes a, Lanes b) {
  get(a);
  get(b);
  write_number(static_cast<int>(reinterpret_cast<uintptr_t>(function)));
  write(kCallIndirect, 1);  // the module's second type
  code_ += '\0';            // and its only table
  return new_lanes();
}

void RoutineWriter::assign(Lanes to, Lanes from) {
  get(from);
  write(kSet, to);
}

Routine RoutineWriter::finish() const {
  using std::string_view_literals::operator""sv;
  // The header, and the types (i32 x 5) -> () and (v128, v128) -> v128.
  std::string module("\0asm\1\0\0\0\1\x0f\2\x60\5\x7f\x7f\x7f\x7f\x7f\0\x60\2\x7b\x7b\1\x7b"sv);
  // The imports x.t, a table, and x.m, a memory of up to 4 GiB that may be shared.
  module += "\2\x13\2\1x\1t\1\x70\0\0\1x\1m\2"sv;
  module += max_threads() > 1 ? '\3' : '\1';
  module += "\0\x80\x80\4"sv;
  // One function, which is exported as r, and the start of the section with its code.
  module += "\3\2\1\0\7\5\1\1r\0\0\x0a"sv;

  // Two kinds of locals: so many i32, and so many v128.
  std::string locals{2, kMostWords - Routine::kParameters, 0x7f};
  append_unsigned(locals, most_lanes_ - kMostWords);
  locals += '\x7b';
  const size_t size = locals.size() + code_.size() + 1;
  std::string count_and_size(1, 1);
  append_unsigned(count_and_size, size);
  append_unsigned(module, count_and_size.size() + size);
  module.append(count_and_size).append(locals).append(code_) += static_cast<char>(kEnd);
  return Routine(std::move(module));
}

}  // namespace convlet::simd
