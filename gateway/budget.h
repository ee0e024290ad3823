#pragma once

#include <cstddef>

#include <absl/status/status.h>

namespace sandy::gateway {

// A number of bytes that may be held at once. What is taken also counts against the parent.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t bytes, MemoryBudget* parent = nullptr)
      : left_(bytes), parent_(parent) {}
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  // Gives back to the parent all that was taken.
  ~MemoryBudget() {
    for (MemoryBudget* above = parent_; above != nullptr; above = above->parent_) {
      above->left_ += taken_;
      above->taken_ -= taken_;
    }
  }

  // Takes `bytes` from this budget and all above it, or else from none.
  [[nodiscard]] bool Take(size_t bytes) {
    if (bytes > left_ || (parent_ != nullptr && !parent_->Take(bytes))) return false;
    left_ -= bytes;
    taken_ += bytes;
    return true;
  }

  // The error for a request that cannot continue because Take failed.
  static absl::Status Exhausted() {
    return absl::ResourceExhaustedError(
        "too many large requests are in progress at once; send fewer in parallel");
  }

  size_t left() const { return left_; }

 private:
  size_t left_;
  size_t taken_ = 0;
  MemoryBudget* parent_;
};

}  // namespace sandy::gateway
