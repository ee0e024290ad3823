#include "sandyd/paced_check.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

constexpr int kRestPerWork = 10;
constexpr absl::Duration kLeastRest = absl::Milliseconds(200);

}  // namespace

PacedCheck::PacedCheck(std::string what, Check check)
    : what_(std::move(what)),
      check_(std::move(check)),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void PacedCheck::Ask(absl::Duration patience) {
  const absl::MutexLock lock(&mutex_);
  const absl::Time deadline = After(patience);
  const uint64_t next = started_ + 1;
  is_wanted_ = true;
  changed_.SignalAll();
  changed_.WaitFor(&mutex_, patience, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return ended_ >= next || rests_until_ > deadline;
  });
}

absl::Status PacedCheck::result() const {
  const absl::MutexLock lock(&mutex_);
  return result_;
}

void PacedCheck::Work(const std::stop_token& stop) {
  for (absl::Time rested = absl::Now(); SleepUntil(rested, stop);) {
    absl::ReleasableMutexLock lock(&mutex_);
    changed_.WaitFor(&mutex_, stop, absl::Hours(24),
                     [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return is_wanted_; });
    if (stop.stop_requested()) return;
    is_wanted_ = false;
    ++started_;
    lock.Release();
    const absl::Time start = absl::Now();
    const absl::Status found = check_(stop);
    if (stop.stop_requested()) return;
    const absl::MutexLock result_lock(&mutex_);
    if (std::exchange(result_, found) != found) LogIfError(found, "check " + what_);
    rested = rests_until_ = After(std::max(kLeastRest, (absl::Now() - start) * kRestPerWork));
    ++ended_;
    changed_.SignalAll();
  }
}

}  // namespace sandy
