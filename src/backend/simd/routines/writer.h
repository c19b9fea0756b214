// Writes the wasm module of one routine. Values are the numbers of its locals: a Word is an address or a count, and the
// first Words are the routine's parameters. Offsets from an address count floats.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/simd/routines/routine.h"
#include "backend/simd/vector.h"

namespace convlet::simd {

using Word = int;
using Lanes = int;  // four floats

// The values are wasm's opcodes.
enum class LaneOp : uint16_t {
  Equal = 0x41,
  NotEqual = 0x42,
  Less = 0x43,
  And = 0x4e,
  AndNot = 0x4f,
  Or = 0x50,
  Choose = 0x52,  // (if set, if clear, mask)
  Floor = 0x68,
  IntsLeft23 = 0xab,  // shifts by the width of a float's fraction
  IntsRight23 = 0xac,
  AddInts = 0xae,
  SubtractInts = 0xb1,
  Abs = 0xe0,
  Negate = 0xe1,
  Sqrt = 0xe3,
  Add = 0xe4,
  Subtract = 0xe5,
  Multiply = 0xe6,
  Divide = 0xe7,
  Lesser = 0xea,
  Greater = 0xeb,
  FromInts = 0xfa,
  MultiplyAdd = 0x105,
};

class RoutineWriter {
 public:
  static constexpr int kNone = -1;

  // A new Word: `from` plus a number, or that number alone if `from` is kNone.
  Word word(Word from, int plus = 0);
  // Entry `index` of a table of addresses.
  Word load_word(Word table, int index);
  void advance(Word address, int floats);

  // What is written until end_loop() repeats while `count` is at least `step`, and takes that from it each time. Values
  // that are made within a loop end with it.
  void begin_loop(Word count, int step = 1);
  void begin_times(int count);
  void end_loop();

  // Each of these makes a new value, whose number is one more than the last.
  Lanes zero();
  // The first `width` lanes; the others are zero.
  Lanes load(Word address, int offset, int width = 4);
  Lanes load_splat(Word address, int offset);
  Lanes apply(LaneOp op, Lanes a, Lanes b = kNone, Lanes c = kNone);
  // Each hexadecimal digit of `order`, from the left, picks a lane: 0 to 3 of `a`, or 4 to 7 of `b`.
  Lanes shuffle(Lanes a, Lanes b, int order);
  Lanes call(Vec (*function)(Vec, Vec), Lanes a, Lanes b);

  void assign(Lanes to, Lanes from);
  void store(Word address, int offset, Lanes value, int width = 4);

  Routine finish() const;

 private:
  // Lanes are numbered from here.
  static constexpr int kMostWords = 96;

  struct Loop {
    Word count;
    int step;
    int words;
    int lanes;
  };

  void write(int opcode, uint32_t immediate);
  void write_number(int value);
  void write_access(int opcode, int offset);
  void write_test(const Loop& loop);
  void get(int local);
  Word new_word();
  Lanes new_lanes();

  std::string code_;
  std::vector<Loop> loops_;
  int words_ = Routine::kParameters;
  int lanes_ = kMostWords;
  int most_lanes_ = kMostWords;
};

}  // namespace convlet::simd
