#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include <absl/cleanup/cleanup.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/sync/steady_cond_var.h"

namespace sandy {

template <typename Value>
struct Expiring {
  Value value;
  absl::Time stale_at = absl::InfinitePast();  // When to fetch it again.
};

// When to replace credentials that were just fetched. `expires_at_ms` is zero if they do not
// expire.
inline absl::Time StaleAt(int64_t expires_at_ms) {
  const absl::Time expiry =
      expires_at_ms == 0 ? absl::InfiniteFuture() : absl::FromUnixMillis(expires_at_ms);
  return After(std::min(absl::Minutes(15), (expiry - absl::Now()) / 2));
}

// Keeps each value until it is stale. Only one thread at a time fetches the value of a key, and
// those that want another key do not wait for it. A failure is not kept. Thread-safe.
template <typename Value>
class ExpiringCache {
 public:
  using Result = absl::StatusOr<Expiring<Value>>;

  // CANCELLED if `abandoned` becomes true while another thread is fetching.
  Result Get(const std::string& key, const std::function<bool()>& abandoned,
             const std::function<Result()>& fetch) {
    while (!abandoned()) {
      absl::ReleasableMutexLock lock(&mutex_);
      const auto is_free = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return !entries_[key].is_being_fetched;
      };
      if (!fetch_ended_.WaitFor(&mutex_, absl::Milliseconds(100), is_free)) continue;
      if (const Entry& entry = entries_[key]; absl::Now() < entry.last.stale_at) return entry.last;
      entries_[key].is_being_fetched = true;
      lock.Release();

      Expiring<Value> kept;
      const absl::Cleanup end_turn = [&] { EndFetch(key, kept); };
      Result fetched = fetch();
      if (fetched.ok()) kept = *fetched;
      return fetched;
    }
    return absl::CancelledError("the run was stopped");
  }

 private:
  struct Entry {
    bool is_being_fetched = false;
    Expiring<Value> last;
  };

  void EndFetch(const std::string& key, const Expiring<Value>& fetched) {
    const absl::MutexLock lock(&mutex_);
    entries_[key] = {.last = fetched};
    std::erase_if(entries_, [now = absl::Now()](const auto& entry) {
      return !entry.second.is_being_fetched && entry.second.last.stale_at <= now;
    });
    fetch_ended_.SignalAll();
  }

  absl::Mutex mutex_;
  SteadyCondVar fetch_ended_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
