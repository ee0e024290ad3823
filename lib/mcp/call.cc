#include "lib/mcp/call.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

constexpr absl::Duration kQuietLimit = absl::Seconds(5);
constexpr size_t kMaxProgressBytes = 1000;

// A script that reports in a tight loop must not flood the client.
constexpr uint64_t kFreeNotifications = 200;
constexpr absl::Duration kThrottledGap = absl::Milliseconds(100);

}  // namespace

Call::Call(Notifier notifier)
    : started_(absl::Now()), notifier_(std::move(notifier)), last_sent_(started_) {}

void Call::Progress(absl::string_view message) {
  const std::lock_guard lock(mutex_);
  const absl::Time now = absl::Now();
  if (!notifier_ || (sent_ >= kFreeNotifications && now - last_sent_ < kThrottledGap)) return;
  last_sent_ = now;
  notifier_(++sent_, std::string(Utf8Prefix(message, kMaxProgressBytes)));
}

void Call::Heartbeat(absl::Time now) {
  const std::lock_guard lock(mutex_);
  if (!notifier_ || now - last_sent_ < kQuietLimit) return;
  last_sent_ = now;
  notifier_(++sent_, absl::StrCat("still working (", absl::ToInt64Seconds(now - started_), " s)"));
}

void Call::Cancel() {
  {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    notifier_ = nullptr;
  }
  Stop();
}

bool Call::Close() {
  const std::lock_guard lock(mutex_);
  notifier_ = nullptr;
  return !cancelled_;
}

}  // namespace sandy::mcp
