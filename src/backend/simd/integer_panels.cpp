// A product of bytes takes a weight only as far as it stays exact. What is left of a large weight goes into a further
// run over the same inputs. Weights crowd around 0, so there are few of those.
#include "backend/simd/integer_panels.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace convlet::simd {
namespace {

// 255 times this spans all of a word. A 16-bit sum is exact while its weights' magnitudes add up to no more, if it
// starts so far up that the negative ones just reach the least word.
constexpr int kWordBudget = 257;
constexpr int kStepWords = kStepBytes / 2;

// Tenths of a cycle on Ice Lake, counted from the instructions: for a step in each form, and for widening a run.
constexpr int kWordsCost = 53;
constexpr int kShortSumsCost = 57;
constexpr int kBytePairsCost = 80;
constexpr int kWideningCost = 100;

// A lane of weights for each column. In the forms of words, half of it is used.
using Step = std::array<int16_t, kStepBytes>;

class PanelWriter {
 public:
  std::vector<int32_t> packed;
  int64_t step_count = 0;
  int64_t run_count = 0;

  explicit PanelWriter(DotForm form) : form_(form) {}

  [[clang::minsize]] void start_panel() {
    head_ = grow(sizeof(PanelHead));
    next_offset_ = -1;
    group_offset_ = 0;
  }

  void end_panel() { grow(sizeof(RunHead)); }

  // Appends as much of the weights as fits, and takes that off them. Says whether anything is left.
  [[clang::minsize]] bool add_step(Step& weights, int offset, int second_offset) {
    Step taken = weights;
    std::array<int, kStepWords> magnitudes{};
    bool fits = offset == next_offset_ && form_ != DotForm::Depthwise;
    bool has_rest = false;
    for (int i = 0; takes_bytes(form_) && i < kStepBytes; ++i) {
      int part = std::clamp<int>(weights[i], -INT8_MAX, INT8_MAX);
      if (takes_pairs(form_) && i % 2 == 1)
        part = std::clamp(part + taken[i - 1], -kWidestPair, kWidestPair) - taken[i - 1];
      magnitudes[i / 2] += std::abs(part);
      fits = fits && (form_ != DotForm::ShortSums || spent_[i / 2] + magnitudes[i / 2] <= kWordBudget);
      taken[i] = static_cast<int16_t>(part);
      weights[i] = static_cast<int16_t>(weights[i] - part);
      has_rest = has_rest || weights[i] != 0;
    }
    if (!fits) start_run(offset, second_offset);
    if (at<RunHead>(run_)->lanes++ % 4 == 0 && form_ != DotForm::Depthwise) group_offset_ = offset;
    next_offset_ = offset + kLaneBytes;
    ++step_count;
    auto* bytes = at<int8_t>(grow(kStepBytes));
    if (!takes_bytes(form_)) std::memcpy(bytes, taken.data(), kStepBytes);
    for (int i = 0; takes_bytes(form_) && i < kStepBytes; ++i) {
      bytes[i] = static_cast<int8_t>(taken[i]);
      at<PanelHead>(head_)->weight_sums[i / kLaneBytes] += taken[i];
      if (form_ != DotForm::ShortSums) continue;
      spent_[i / 2] += std::abs(taken[i]);
      if (taken[i] < 0) raise_start(i / 2, -UINT8_MAX * taken[i]);
    }
    return has_rest;
  }

 private:
  template <class T>
  T* at(size_t position) {
    return reinterpret_cast<T*>(&packed[position]);
  }

  [[clang::minsize, gnu::noinline]] size_t grow(size_t bytes) {
    packed.resize(packed.size() + bytes / sizeof(int32_t));
    return packed.size() - bytes / sizeof(int32_t);
  }

  [[clang::minsize]] void start_run(int offset, int second_offset) {
    run_ = grow(sizeof(RunHead) + (form_ == DotForm::ShortSums ? kStepBytes : 0));
    *at<RunHead>(run_) = {offset - group_offset_, 0, second_offset};
    if (form_ != DotForm::ShortSums) return;
    spent_ = {};
    ++run_count;
    for (int word = 0; word < kStepWords; ++word) raise_start(word, INT16_MIN);
  }

  // Adds to the first value of one of the run's 16-bit sums, and takes as much off its column. Both may wrap around.
  void raise_start(int word, int amount) {
    reinterpret_cast<uint16_t*>(at<RunHead>(run_) + 1)[word] += amount;
    reinterpret_cast<uint32_t*>(at<PanelHead>(head_)->first_sums)[word / 2] -= amount;
  }

  DotForm form_;
  size_t head_ = 0;
  size_t run_ = 0;
  int next_offset_ = -1;
  int group_offset_ = 0;  // of the last group of four lanes
  std::array<int, kStepWords> spent_{};
};

}  // namespace

[[clang::minsize]] IntegerPanels::IntegerPanels(DotForm form, const IntegerMatrix& matrix) {
  const auto& [weights, runs, run_length, groups, group_columns] = matrix;
  const int channels = groups * group_columns;
  const int depth = static_cast<int>(runs.size()) * run_length;
  // A depthwise filter's lanes pair its taps, as if those were one run.
  const bool is_depthwise = form == DotForm::Depthwise;
  const int length = is_depthwise ? depth : run_length;
  const int per_lane = takes_bytes(form) ? kLaneBytes : kLaneBytes / 2;
  std::vector<Step> steps(divide_up(length, per_lane));
  PanelWriter writer(form);
  for (int first = 0; first < channels;) {
    const int columns = std::min(kPanel, group_columns - first % group_columns);
    starts_.push_back(static_cast<int>(writer.packed.size()));
    writer.start_panel();
    for (int start = 0; start < depth; start += length) {
      for (Step& step : steps) step = {};
      for (int k = 0; k < length; ++k) {
        int16_t* to = &steps[k / per_lane][k % per_lane];
        const int16_t* from = weights + (start + k) * channels + first;
        for (int column = 0; column < columns; ++column) to[column * per_lane] = from[column];
      }
      std::vector<int> lanes(steps.size());
      list_offsets(lanes.data(), static_cast<int>(lanes.size()), 0, 1);
      for (size_t next = 0; next < lanes.size(); ++next) {
        const int lane = lanes[next];
        const int offset = is_depthwise ? runs[2 * lane] : runs[start / length] + lane * kLaneBytes;
        const int second_offset = is_depthwise ? runs[std::min(2 * lane + 1, depth - 1)] : 0;
        if (writer.add_step(steps[lane], offset, second_offset)) lanes.push_back(lane);
      }
    }
    writer.end_panel();
    first += columns;
  }
  const int64_t in_words = int64_t{kWordsCost} * std::ssize(starts_) * std::ssize(runs) * divide_up(run_length, 2);
  const int64_t in_pairs = kBytePairsCost * writer.step_count;
  const int64_t own = kShortSumsCost * writer.step_count + kWideningCost * writer.run_count;
  best_form = form == DotForm::ShortSums && in_pairs < own ? DotForm::BytePairs : form;
  if (takes_bytes(form) && form != DotForm::BytePairs && in_words < std::min(own, in_pairs)) best_form = DotForm::Words;
  packed_ = Memory(std::ssize(writer.packed));
  copy_bytes(packed_.data(), writer.packed.data(), writer.packed.size() * sizeof(int32_t));
}

}  // namespace convlet::simd
