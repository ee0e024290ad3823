#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <set>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "sandyd/backends/waiting.h"

namespace sandy {

// The times at which calls are sent, so that no minute holds too many. Not thread-safe.
class MinuteWindow {
 public:
  // The earliest that another may go, which can be in the past.
  absl::Time NextAllowed(uint32_t per_minute) const;
  void Add(absl::Time now);
  bool IsEmpty(absl::Time now) const;

 private:
  std::deque<absl::Time> sent_;
};

// One user's concurrency and rate limits for one server's name, across clients and restarts of the
// server. Calls pass in the order in which they took their turns. Thread-safe.
class CallLimiter {
 public:
  // A place in the queue, and then a slot. For one thread.
  class Turn {
   public:
    explicit Turn(std::shared_ptr<CallLimiter> limiter);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Waits until fewer than `most` calls are inside. With 1, no other enters until this has left.
    // Entering again gives the slot up, and goes ahead of all later turns.
    absl::Status Enter(uint32_t most, const KeepWaiting& keep_waiting);

    // Waits until the rate allows one more, and counts it.
    absl::Status Pace(uint32_t per_minute, const KeepWaiting& keep_waiting);

   private:
    void Leave();

    const std::shared_ptr<CallLimiter> gate_;
    uint64_t number_;
    bool inside_ = false;
  };

  // Whether it remembers nothing that could hold up a call.
  bool IsSpent();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t last_number_ = 0;
  std::set<uint64_t> waiting_;
  std::set<uint64_t> pacing_;
  uint32_t inside_ = 0;
  bool exclusive_ = false;
  MinuteWindow window_;
};

}  // namespace sandy
