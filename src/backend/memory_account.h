// Counts the memory that one model has allocated, and keeps it within a budget. Whatever is allocated while a
// MemoryScope is open is charged to that scope's account until it is freed: heap blocks by bindings/allocator.cpp, and
// other memory, such as a texture, by a MemoryCharge that its owner holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace convlet {

// It lives for as long as any charge refers to it, and is used by one thread.
class MemoryAccount {
 public:
  // The account of the innermost scope on this thread, or null.
  static MemoryAccount* current();

  int64_t used_bytes() const { return used_; }
  int64_t peak_bytes() const { return std::max(peak_, peak_with_file_); }
  void set_budget(int64_t bytes) { budget_ = bytes; }
  // A saved file lies outside wasm's memory. That memory never shrinks, so the file adds to its peak.
  void count_saved_file(int64_t bytes) { peak_with_file_ = std::max(peak_with_file_, peak_ + bytes); }

 private:
  friend class MemoryCharge;

  int64_t used_ = 0;
  int64_t peak_ = 0;
  int64_t peak_with_file_ = 0;
  int64_t budget_ = std::numeric_limits<int64_t>::max();
  int charges_ = 0;
};

// Bytes that count against an account for as long as this lives.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  // Make the charge before allocating. Past the budget it throws a std::bad_alloc whose message is that of an
  // OUT_OF_MEMORY Error. A charge of zero bytes never fails, and only keeps the account alive.
  explicit MemoryCharge(int64_t bytes, MemoryAccount* account = MemoryAccount::current());
  MemoryCharge(MemoryCharge&& other) noexcept
      : account_(std::exchange(other.account_, nullptr)), bytes_(other.bytes_) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge();

  // Creates an account, and returns a charge of zero bytes that keeps it alive.
  static MemoryCharge on_new_account();

  MemoryAccount* account() const { return account_; }

 private:
  MemoryAccount* account_ = nullptr;
  int64_t bytes_ = 0;
};

class MemoryScope {
 public:
  // Work whose refusal would lose a user's data, such as saving, is counted but ignores the budget.
  enum class Budget : uint8_t { Enforced, Ignored };

  // With a null account, nothing is counted.
  explicit MemoryScope(MemoryAccount* account, Budget budget = Budget::Enforced);
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope();

 private:
  friend MemoryAccount;
  friend MemoryCharge;

  MemoryAccount* account_;
  Budget budget_;
  const MemoryScope* outer_;
};

}  // namespace convlet
