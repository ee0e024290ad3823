#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include <absl/time/clock.h>

#include "lib/base/thread.h"
#include "lib/base/time.h"

namespace sandy::client {

// A steady stream is one that sandyd sends from what it has stored, with nothing to wait for.
enum class StreamPace { kSteady, kMayBeQuiet };

// Forwards a stream's events, and detects whether sandyd may have closed the stream because this
// side stalled: the listener was slow, or this process was suspended.
template <typename Event>
class StallDetector {
 public:
  using Listener = std::function<void(const Event&)>;

  explicit StallDetector(Listener next, StreamPace pace = StreamPace::kMayBeQuiet)
      : next_(std::move(next)) {
    if (pace == StreamPace::kSteady) return;
    // Without this thread, a quiet stream counts as a stall too, which costs one needless attempt.
    auto ticker = StartThread([this](const std::stop_token& stop) {
      while (SleepUntil(After(kShortestStall / 4), stop)) Tick();
    });
    if (ticker.ok()) ticker_ = *std::move(ticker);
  }

  Listener listener() {
    return [this](const Event& event) {
      const absl::Time start = absl::Now();
      next_(event);
      if (absl::Now() - start > kShortestStall) has_stalled_ = true;
    };
  }

  // Asked at the end of each stream.
  bool WasCutOff(const absl::Status& ended) {
    Tick();
    return has_stalled_.exchange(false) && absl::IsUnavailable(ended);
  }

 private:
  // Shorter than any stall timeout that sandyd can be configured with.
  static constexpr absl::Duration kShortestStall = absl::Seconds(1);

  void Tick() {
    const std::lock_guard lock(mutex_);
    const absl::Time now = absl::Now();
    if (now - std::exchange(last_tick_, now) > kShortestStall) has_stalled_ = true;
  }

  const Listener next_;
  std::mutex mutex_;
  absl::Time last_tick_ = absl::Now();
  std::atomic<bool> has_stalled_ = false;
  std::jthread ticker_;  // Last, as it uses the rest.
};

}  // namespace sandy::client
