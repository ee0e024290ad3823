#include "lib/mcp/call.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

constexpr absl::Duration kQuietLimit = absl::Seconds(5);
constexpr size_t kMaxProgressBytes = 1000;
constexpr size_t kMaxBacklogBytes = 32'000;

// A script that reports in a tight loop must not flood the client.
constexpr uint64_t kFreeNotifications = 200;
constexpr absl::Duration kThrottledGap = absl::Milliseconds(100);

}  // namespace

Call::Call(Notifier notifier, std::string client)
    : started_(absl::Now()),
      client_(std::move(client)),
      notifier_(std::move(notifier)),
      last_sent_(started_) {}

void Call::Progress(absl::string_view message) {
  const std::lock_guard lock(mutex_);
  const absl::Time now = absl::Now();
  if (MaySend(now)) Send(now, std::string(Utf8Prefix(message, kMaxProgressBytes)));
}

void Call::Stream(absl::string_view line) {
  const std::lock_guard lock(mutex_);
  if (!notifier_) return;
  if (backlog_.size() < kMaxBacklogBytes) {
    absl::StrAppend(&backlog_, line, "\n");
  } else {
    ++overflow_;
  }
  if (const absl::Time now = absl::Now(); MaySend(now)) Flush(now);
}

void Call::Heartbeat(absl::Time now) {
  const std::lock_guard lock(mutex_);
  if (!MaySend(now)) return;
  Flush(now);
  if (now - last_sent_ < kQuietLimit) return;
  Send(now, absl::StrCat("still working (", absl::ToInt64Seconds(now - started_), " s)"));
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
  if (notifier_) Flush(absl::Now());
  notifier_ = nullptr;
  return !cancelled_;
}

bool Call::MaySend(absl::Time now) const {
  return notifier_ && (sent_ < kFreeNotifications || now - last_sent_ >= kThrottledGap);
}

void Call::Send(absl::Time now, const std::string& message) {
  last_sent_ = now;
  notifier_(++sent_, message);
}

void Call::Flush(absl::Time now) {
  if (backlog_.empty()) return;
  backlog_.pop_back();
  if (overflow_ > 0) absl::StrAppend(&backlog_, "\n[sandy] and ", overflow_, " more lines");
  Send(now, backlog_);
  backlog_.clear();
  overflow_ = 0;
}

}  // namespace sandy::mcp
