#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "lib/base/thread.h"

namespace sandy {

// Sends events to a client in order, from its own thread. A worker can thus report progress while
// it holds a call slot or a server that others wait for, however slow the client is. Thread-safe.
template <typename Event>
class SendQueue {
 public:
  explicit SendQueue(const std::function<void(const Event&)>& send) : send_(send) {}

  // Call this first. The destructor sends any events that are still queued.
  absl::Status Start() {
    ASSIGN_OR_RETURN(thread_, StartThread([this](const std::stop_token& stop) { Work(stop); }));
    return absl::OkStatus();
  }

  // Returns at once. For small events.
  void Post(Event event) {
    const absl::MutexLock lock(&mutex_);
    queue_.push_back(std::move(event));
    ++posted_;
  }

  // Waits until the event is sent, which bounds the queue's memory. The caller must hold no shared
  // resource.
  void Send(Event event) {
    Post(std::move(event));
    const absl::MutexLock lock(&mutex_);
    const uint64_t wanted = posted_;
    const auto is_sent = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return sent_ >= wanted; };
    mutex_.Await(absl::Condition(&is_sent));
  }

 private:
  void Work(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] {
      const absl::MutexLock lock(&mutex_);
      stopping_ = true;
    });
    while (const std::optional<Event> event = Next()) {
      send_(*event);
      const absl::MutexLock lock(&mutex_);
      ++sent_;
    }
  }

  // Waits for an event. Returns nullopt once the thread must stop and the queue is empty.
  std::optional<Event> Next() {
    const auto is_ready = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return stopping_ || !queue_.empty();
    };
    const absl::MutexLock lock(&mutex_);
    mutex_.Await(absl::Condition(&is_ready));
    if (queue_.empty()) return std::nullopt;
    std::optional<Event> event = std::move(queue_.front());
    queue_.pop_front();
    return event;
  }

  const std::function<void(const Event&)>& send_;
  absl::Mutex mutex_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::deque<Event> queue_ ABSL_GUARDED_BY(mutex_);
  uint64_t posted_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  std::jthread thread_;  // Last, as it uses the rest.
};

}  // namespace sandy
