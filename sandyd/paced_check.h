#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include <absl/time/time.h>

#include "lib/base/status.h"

namespace sandy {

// Runs a costly check on a thread of its own: each day, and when someone asks. It rests ten times
// as long as it worked, so that no caller can keep root busy with it. Thread-safe.
class PacedCheck {
 public:
  using Check = std::function<absl::Status(const std::stop_token&)>;

  // `what` names the thing that is checked, for the log.
  PacedCheck(std::string what, Check check);

  // Asks for a check, and waits up to `patience` for its end. If the rest after the last one will
  // outlast that, the last one counts.
  void Ask(absl::Duration patience);

  // Of the last check that ended.
  absl::Status result() const;

 private:
  void Work(const std::stop_token& stop);

  const std::string what_;
  const Check check_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_wanted_ = false;
  uint64_t started_ = 0;
  uint64_t ended_ = 0;
  absl::Time rests_until_ = absl::InfinitePast();
  absl::Status result_;
  std::jthread thread_;  // Last, as it uses the rest.
};

}  // namespace sandy
