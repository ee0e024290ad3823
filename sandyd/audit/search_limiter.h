#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include <absl/cleanup/cleanup.h>
#include <absl/synchronization/mutex.h>

#include "lib/base/status.h"
#include "lib/sync/steady_cond_var.h"

namespace sandy::audit {

// Limits how many searches of the log each user runs at once, since each keeps a core busy as root.
// Thread-safe.
class SearchLimiter {
 public:
  // Runs `read` once the user has a free slot. CANCELLED if `abandoned` returns true first.
  absl::Status InTurn(uid_t user, const std::function<bool()>& abandoned,
                      const std::function<absl::Status()>& read) {
    const bool has_turn = Enter(user, abandoned);
    const absl::Cleanup leave = [&] { Leave(user); };
    return has_turn ? read() : absl::CancelledError("the caller left");
  }

  // Call from within `read`. Releases the slot while `send` waits for the client, which may be
  // blocked on a pager.
  bool OutOfTurn(uid_t user, const std::function<bool()>& abandoned,
                 const std::function<bool()>& send) {
    Leave(user);
    const bool sent = send();
    return Enter(user, abandoned) && sent;
  }

 private:
  static constexpr int kAtOnce = 3;

  // Leave must follow, even if the wait was abandoned.
  bool Enter(uid_t user, const std::function<bool()>& abandoned) {
    const absl::MutexLock lock(&mutex_);
    while (reading_[user] >= kAtOnce && !abandoned()) {
      finished_.WaitFor(&mutex_, absl::Milliseconds(200));
    }
    return ++reading_[user] <= kAtOnce;
  }

  void Leave(uid_t user) {
    const absl::MutexLock lock(&mutex_);
    --reading_[user];
    finished_.SignalAll();
  }

  absl::Mutex mutex_;
  SteadyCondVar finished_;
  std::map<uid_t, int> reading_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::audit
