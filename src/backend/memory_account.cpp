#include "backend/memory_account.h"

#include <new>

namespace convlet {
namespace {

// Global, because operator new has no argument through which to pass an account.
thread_local const MemoryScope* innermost_scope = nullptr;

class OverBudget final : public std::bad_alloc {
 public:
  const char* what() const noexcept override {
    return "OUT_OF_MEMORY: The job needs more than the model's memory budget. Raise the budget, or use a smaller "
           "batch, image or model.";
  }
};

}  // namespace

MemoryAccount* MemoryAccount::current() { return innermost_scope != nullptr ? innermost_scope->account_ : nullptr; }

MemoryCharge::MemoryCharge(int64_t bytes, MemoryAccount* account) : account_(account), bytes_(bytes) {
  if (account == nullptr) return;
  const bool is_exempt = innermost_scope != nullptr && innermost_scope->budget_ == MemoryScope::Budget::Ignored;
  if (bytes > 0 && bytes > account->budget_ - account->used_ && !is_exempt) throw OverBudget();
  ++account->charges_;
  account->used_ += bytes;
  account->peak_ = std::max(account->peak_, account->used_);
}

MemoryCharge::~MemoryCharge() {
  if (account_ == nullptr) return;
  account_->used_ -= bytes_;
  if (--account_->charges_ == 0) delete account_;
}

MemoryCharge MemoryCharge::on_new_account() {
  const MemoryScope uncounted(nullptr);
  return MemoryCharge(0, new MemoryAccount);
}

MemoryScope::MemoryScope(MemoryAccount* account, Budget budget)
    : account_(account), budget_(budget), outer_(std::exchange(innermost_scope, this)) {}

MemoryScope::~MemoryScope() { innermost_scope = outer_; }

}  // namespace convlet
