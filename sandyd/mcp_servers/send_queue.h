#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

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
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(event));
    ++posted_;
    changed_.notify_all();
  }

  // Waits until the event is sent, which bounds the queue's memory. The caller must hold no shared
  // resource.
  void Send(Event event) {
    Post(std::move(event));
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this, wanted = posted_] { return sent_ >= wanted; });
  }

 private:
  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
      const Event event = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      send_(event);
      lock.lock();
      ++sent_;
      changed_.notify_all();
    }
  }

  const std::function<void(const Event&)>& send_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Event> queue_;
  uint64_t posted_ = 0;
  uint64_t sent_ = 0;
  std::jthread thread_;  // Last, as it uses the rest.
};

}  // namespace sandy
