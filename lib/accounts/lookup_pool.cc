#include "lib/accounts/lookup_pool.h"

#include <deque>

#include <absl/synchronization/mutex.h>

#include "lib/base/thread.h"

namespace sandy::accounts {

struct LookupPool::State {
  // Runs `lookup`, and then those that wait.
  void Work(std::function<void()> lookup) {
    while (true) {
      lookup();
      const absl::MutexLock lock(&mutex);
      if (waiting.empty()) {
        --threads;
        return;
      }
      lookup = std::move(waiting.front());
      waiting.pop_front();
    }
  }

  const size_t most_threads;
  const size_t most_waiting;
  absl::Mutex mutex;
  size_t threads ABSL_GUARDED_BY(mutex) = 0;
  std::deque<std::function<void()>> waiting ABSL_GUARDED_BY(mutex);
};

LookupPool::LookupPool(size_t most_threads, size_t most_waiting)
    : state_(std::make_shared<State>(most_threads, most_waiting)) {}

bool LookupPool::Start(std::function<void()> lookup) const {
  const absl::MutexLock lock(&state_->mutex);
  if (state_->threads < state_->most_threads) {
    absl::StatusOr<std::jthread> thread =
        StartThread([state = state_, lookup = std::move(lookup)] { state->Work(lookup); });
    if (!thread.ok()) return false;
    thread->detach();
    ++state_->threads;
    return true;
  }
  if (state_->waiting.size() >= state_->most_waiting) return false;
  state_->waiting.push_back(std::move(lookup));
  return true;
}

}  // namespace sandy::accounts
