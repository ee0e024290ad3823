#pragma once

#include <deque>
#include <memory>
#include <set>

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/sync/steady_cond_var.h"
#include "sandyd/backends/waiting.h"

namespace sandy {

// A sliding window of the last minute's calls, for rate limiting. Not thread-safe.
class MinuteWindow {
 public:
  // The earliest time at which another call may be sent, which can be in the past.
  absl::Time NextAllowed(uint32_t per_minute) const;
  void Add(absl::Time now);
  bool IsEmpty(absl::Time now) const;

 private:
  std::deque<absl::Time> sent_;
};

// Enforces one user's concurrency and rate limits for one server name, across clients and restarts
// of the server. Calls proceed in the order in which their Turns were created. Thread-safe.
class CallLimiter {
 public:
  // One call's place in the queue, and then its concurrency slot. Not thread-safe.
  class Turn {
   public:
    explicit Turn(std::shared_ptr<CallLimiter> limiter);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Waits until fewer than `most` calls hold a slot, and takes one. If `most` is 1, the slot is
    // exclusive. Calling this again releases the slot and waits again, ahead of all later turns.
    absl::Status Enter(uint32_t most, const KeepWaiting& keep_waiting);

    // Waits until the rate allows one more, and counts it.
    absl::Status Pace(uint32_t per_minute, const KeepWaiting& keep_waiting);

   private:
    void Leave() ABSL_EXCLUSIVE_LOCKS_REQUIRED(limiter_->mutex_);

    const std::shared_ptr<CallLimiter> limiter_;
    uint64_t number_;
    bool inside_ = false;
  };

  // Whether it has no state that could delay a call, and so can be discarded.
  bool IsSpent();

 private:
  absl::Mutex mutex_;
  SteadyCondVar changed_;
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<uint64_t> waiting_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> pacing_ ABSL_GUARDED_BY(mutex_);
  uint32_t inside_ ABSL_GUARDED_BY(mutex_) = 0;
  bool exclusive_ ABSL_GUARDED_BY(mutex_) = false;
  MinuteWindow window_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
