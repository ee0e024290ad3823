#pragma once

#include <memory>

#include <absl/synchronization/mutex.h>

#include "policy/policy.h"

namespace sandy::policy {

// The policy in force. Get returns an immutable snapshot, which stays valid after a reload.
// Thread-safe.
class LivePolicy {
 public:
  explicit LivePolicy(Policy first) { Set(std::move(first)); }

  std::shared_ptr<const Policy> Get() const {
    const absl::MutexLock lock(&mutex_);
    return current_;
  }

  void Set(Policy next) {
    const absl::MutexLock lock(&mutex_);
    current_ = std::make_shared<const Policy>(std::move(next));
  }

 private:
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Policy> current_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::policy
