#pragma once

#include <functional>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/base/status.h"
#include "lib/sync/steady_cond_var.h"

namespace sandy {

// Runs an expensive check on its own thread, daily and on request. After each check it pauses ten
// times as long as the check took, so that no caller can keep root busy with it. Thread-safe.
class PacedCheck {
 public:
  using Check = std::function<absl::Status(const std::stop_token&)>;

  // `what` names the thing that is checked, for the log.
  PacedCheck(std::string what, Check check);

  // Requests a check, and waits up to `patience` for it to finish. If the pause after the previous
  // check lasts longer than that, it returns early and the previous result stands.
  void Ask(absl::Duration patience);

  // The result of the last finished check.
  absl::Status result() const;

 private:
  void Work(const std::stop_token& stop);

  const std::string what_;
  const Check check_;
  mutable absl::Mutex mutex_;
  SteadyCondVar changed_;
  bool is_wanted_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t started_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t ended_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time rests_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Status result_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;  // Last, as it uses the rest.
};

}  // namespace sandy
