#include "sandyd/mcp_servers/call_limiter.h"

#include "lib/base/status.h"

namespace sandy {
namespace {

constexpr absl::Duration kWindow = absl::Minutes(1);

template <typename Condition>
absl::Status Await(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                   const KeepWaiting& keep_waiting, Condition condition) {
  while (keep_waiting()) {
    if (condition()) return absl::OkStatus();
    changed.wait_for(lock, std::chrono::milliseconds(50));
  }
  return absl::CancelledError("the wait was given up");
}

}  // namespace

absl::Time MinuteWindow::NextAllowed(uint32_t per_minute) const {
  return sent_.size() < per_minute ? absl::InfinitePast()
                                   : sent_[sent_.size() - per_minute] + kWindow;
}

void MinuteWindow::Add(absl::Time now) {
  while (!sent_.empty() && sent_.front() + kWindow <= now) sent_.pop_front();
  sent_.push_back(now);
}

bool MinuteWindow::IsEmpty(absl::Time now) const { return NextAllowed(1) <= now; }

CallLimiter::Turn::Turn(std::shared_ptr<CallLimiter> limiter) : limiter_(std::move(limiter)) {
  const std::lock_guard lock(limiter_->mutex_);
  number_ = ++limiter_->last_number_;
  limiter_->waiting_.insert(number_);
}

CallLimiter::Turn::~Turn() {
  const std::lock_guard lock(limiter_->mutex_);
  Leave();
}

// Needs the mutex.
void CallLimiter::Turn::Leave() {
  limiter_->waiting_.erase(number_);
  if (std::exchange(inside_, false) && --limiter_->inside_ == 0) limiter_->exclusive_ = false;
  limiter_->changed_.notify_all();
}

absl::Status CallLimiter::Turn::Enter(uint32_t most, const KeepWaiting& keep_waiting) {
  CallLimiter& gate = *limiter_;
  std::unique_lock lock(gate.mutex_);
  Leave();
  gate.waiting_.insert(number_);
  RETURN_IF_ERROR(Await(gate.changed_, lock, keep_waiting, [&] {
    return *gate.waiting_.begin() == number_ && !gate.exclusive_ && gate.inside_ < most;
  }));
  gate.waiting_.erase(number_);
  inside_ = true;
  ++gate.inside_;
  gate.exclusive_ = most == 1;
  gate.changed_.notify_all();
  return absl::OkStatus();
}

absl::Status CallLimiter::Turn::Pace(uint32_t per_minute, const KeepWaiting& keep_waiting) {
  CallLimiter& gate = *limiter_;
  std::unique_lock lock(gate.mutex_);
  gate.pacing_.insert(number_);
  absl::Status waited = Await(gate.changed_, lock, keep_waiting, [&] {
    return *gate.pacing_.begin() == number_ && gate.window_.NextAllowed(per_minute) <= absl::Now();
  });
  if (waited.ok()) gate.window_.Add(absl::Now());
  gate.pacing_.erase(number_);
  gate.changed_.notify_all();
  return waited;
}

bool CallLimiter::IsSpent() {
  const std::lock_guard lock(mutex_);
  return waiting_.empty() && inside_ == 0 && window_.IsEmpty(absl::Now());
}

}  // namespace sandy
