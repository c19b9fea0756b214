// The largest of all of x and of -x, in one pass. Dynamic quantisation asks that of every activation.
#include "backend/simd/codes.h"
#include "backend/simd/kernel.h"

namespace convlet::simd {

[[gnu::noinline]] void find_extremes(float* to, const float* from, int count) {
  Vec most[2] = {load_splat(from), load_splat(from)};
  Vec least[2] = {most[0], most[0]};
  Ints are_numbers = ~Ints{};
  // A NaN in x passes into `high`, so one comparison checks both vectors.
  const auto take = [&](int chain, Vec x, Vec y) {
    const Vec high = greater(x, y);
    are_numbers &= y <= high;
    most[chain] = greater(most[chain], high);
    least[chain] = lesser(least[chain], lesser(x, y));
  };
  for (; count >= 16; count -= 16, from = opaque(from + 16)) {
    take(0, load(from), load(from + 8));
    take(1, load(from + 4), load(from + 12));
  }
  if (count >= 8) {
    take(0, load(from), load(from));
    take(1, load(from + 4), load(from + 4));
    count -= 8;
    from += 8;
  }
#pragma nounroll
  for (int i = 0; i < count; ++i) take(0, load_splat(from + i), load_splat(from + i));
  const Vec high = greater(most[0], most[1]);
  const Vec low = lesser(least[0], least[1]);
  const bool is_number = wasm_i32x4_all_true(are_numbers);
  to[0] = is_number ? std::max({high[0], high[1], high[2], high[3]}) : kNaN;
  to[1] = is_number ? std::min({low[0], low[1], low[2], low[3]}) : kNaN;
}

namespace {

class ExtentKernel final : public Kernel {
 public:
  explicit ExtentKernel(const Operands& operands)
      : input_(operands.in[0].address),
        largest_(operands.out[0].address),
        largest_negated_(operands.out[1].address),
        count_(element_count(operands.in[0].shape)) {
    if (operands.producer) tracked_ = operands.producer->track_extremes();
    shared_size = int64_t{2} * divide_up(count_, kGrain);
  }

  void run(const Executor& executor) override {
    const std::span<const float> parts =
        tracked_.empty() ? std::span<const float>(executor.shared, shared_size) : tracked_;
    executor.ranges(tracked_.empty() ? count_ : 0, kGrain, [&](int begin, int end, float* /*local*/) {
      find_extremes(executor.shared + begin / kGrain * 2, *input_ + begin, end - begin);
    });
    float extremes[2];
    find_extremes(extremes, parts.data(), static_cast<int>(parts.size()));
    **largest_ = extremes[0];
    **largest_negated_ = -extremes[1];
  }

 private:
  static constexpr int kGrain = 4 * kTaskFloats;

  Address input_;
  Address largest_;
  Address largest_negated_;
  int count_;
  std::span<const float> tracked_;  // the extremes of x's parts, if its producer finds them
};

}  // namespace

[[clang::minsize]] KernelPtr make_extent_kernel(const Operands& operands) {
  return std::make_unique<ExtentKernel>(operands);
}

}  // namespace convlet::simd
