#include "sandyd/mcp_servers/call_limiter.h"

#include "lib/base/status.h"

namespace sandy {
namespace {

constexpr absl::Duration kWindow = absl::Minutes(1);

template <typename Condition>
absl::Status Await(SteadyCondVar& changed, absl::Mutex* mutex, const KeepWaiting& keep_waiting,
                   Condition condition) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
  while (keep_waiting()) {
    if (condition()) return absl::OkStatus();
    changed.WaitFor(mutex, absl::Milliseconds(50));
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
  const absl::MutexLock lock(&limiter_->mutex_);
  number_ = ++limiter_->last_number_;
  limiter_->waiting_.insert(number_);
}

CallLimiter::Turn::~Turn() {
  const absl::MutexLock lock(&limiter_->mutex_);
  Leave();
}

void CallLimiter::Turn::Leave() {
  limiter_->waiting_.erase(number_);
  if (std::exchange(inside_, false) && --limiter_->inside_ == 0) limiter_->exclusive_ = false;
  limiter_->changed_.SignalAll();
}

absl::Status CallLimiter::Turn::Enter(uint32_t most, const KeepWaiting& keep_waiting) {
  const absl::MutexLock lock(&limiter_->mutex_);
  Leave();
  limiter_->waiting_.insert(number_);
  RETURN_IF_ERROR(Await(limiter_->changed_, &limiter_->mutex_, keep_waiting, [&] {
    limiter_->mutex_.AssertHeld();
    return *limiter_->waiting_.begin() == number_ && !limiter_->exclusive_ &&
           limiter_->inside_ < most;
  }));
  limiter_->waiting_.erase(number_);
  inside_ = true;
  ++limiter_->inside_;
  limiter_->exclusive_ = most == 1;
  limiter_->changed_.SignalAll();
  return absl::OkStatus();
}

absl::Status CallLimiter::Turn::Pace(uint32_t per_minute, const KeepWaiting& keep_waiting) {
  const absl::MutexLock lock(&limiter_->mutex_);
  limiter_->pacing_.insert(number_);
  absl::Status waited = Await(limiter_->changed_, &limiter_->mutex_, keep_waiting, [&] {
    limiter_->mutex_.AssertHeld();
    return *limiter_->pacing_.begin() == number_ &&
           limiter_->window_.NextAllowed(per_minute) <= absl::Now();
  });
  if (waited.ok()) limiter_->window_.Add(absl::Now());
  limiter_->pacing_.erase(number_);
  limiter_->changed_.SignalAll();
  return waited;
}

bool CallLimiter::IsSpent() {
  const absl::MutexLock lock(&mutex_);
  return waiting_.empty() && inside_ == 0 && window_.IsEmpty(absl::Now());
}

}  // namespace sandy
