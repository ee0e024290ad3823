#pragma once

#include <memory>
#include <mutex>

#include "policy/policy.h"

namespace sandy::policy {

// The policy in force. Get returns an immutable snapshot, which stays valid after a reload.
// Thread-safe.
class LivePolicy {
 public:
  explicit LivePolicy(Policy first) { Set(std::move(first)); }

  std::shared_ptr<const Policy> Get() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void Set(Policy next) {
    const std::lock_guard lock(mutex_);
    current_ = std::make_shared<const Policy>(std::move(next));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Policy> current_;
};

}  // namespace sandy::policy
