#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include <absl/cleanup/cleanup.h>

#include "lib/base/status.h"

namespace sandy::audit {

// A search of the whole log keeps a core busy as root, so each user has only a few going at once.
// Thread-safe.
class Readers {
 public:
  // Waits for the user's turn. CANCELLED if `abandoned` gives true first.
  absl::Status InTurn(uid_t user, const std::function<bool()>& abandoned,
                      const std::function<absl::Status()>& read) {
    std::unique_lock lock(mutex_);
    while (reading_[user] == kAtOnce) {
      if (abandoned()) return absl::CancelledError("the caller left");
      finished_.wait_for(lock, std::chrono::milliseconds(200));
    }
    ++reading_[user];
    lock.unlock();
    const absl::Cleanup leave = [&] {
      const std::lock_guard again(mutex_);
      --reading_[user];
      finished_.notify_all();
    };
    return read();
  }

 private:
  // More than one, as a listing that is piped to a pager keeps its turn.
  static constexpr int kAtOnce = 3;

  std::mutex mutex_;
  std::condition_variable finished_;
  std::map<uid_t, int> reading_;
};

}  // namespace sandy::audit
