#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <stop_token>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

namespace sandy {

// A condition variable for absl::Mutex whose timeouts follow the steady clock.
//
// Abseil 20220623 turns every timeout into a wall-clock deadline. If the clock is set back an hour,
// even a 50 ms wait in Mutex::AwaitWithTimeout or CondVar::WaitWithTimeout lasts an hour. So use
// this class for a wait that enforces a limit or polls for cancellation.
//
// Each `done` runs on the waiting thread with `mutex` held. Whoever makes it true calls SignalAll.
class SteadyCondVar {
 public:
  void SignalAll() { waiters_.notify_all(); }

  template <typename Predicate>
  void Wait(absl::Mutex* mutex, Predicate done) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    Lockable lockable{mutex};
    waiters_.wait(lockable, done);
  }

  // Returns on a signal or after `timeout`, and occasionally sooner.
  void WaitFor(absl::Mutex* mutex, absl::Duration timeout) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    Lockable lockable{mutex};
    waiters_.wait_for(lockable, ToChrono(timeout));
  }

  // Returns the last value of `done`, which is false if the time ran out.
  template <typename Predicate>
  bool WaitFor(absl::Mutex* mutex, absl::Duration timeout, Predicate done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    Lockable lockable{mutex};
    return waiters_.wait_for(lockable, ToChrono(timeout), done);
  }

  // The same, but also returns as soon as `stop` is requested.
  template <typename Predicate>
  bool WaitFor(absl::Mutex* mutex, const std::stop_token& stop, absl::Duration timeout,
               Predicate done) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    Lockable lockable{mutex};
    return waiters_.wait_for(lockable, stop, ToChrono(timeout), done);
  }

 private:
  // Gives absl::Mutex the method names that the standard library calls.
  struct Lockable {
    void lock() const ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) { mutex->Lock(); }
    void unlock() const ABSL_UNLOCK_FUNCTION(mutex) { mutex->Unlock(); }

    absl::Mutex* mutex;
  };

  // Clamps the timeout, since adding an infinite one to the current time would overflow.
  static std::chrono::nanoseconds ToChrono(absl::Duration timeout) {
    constexpr absl::Duration kLongest = absl::Hours(200 * 365 * 24);
    return absl::ToChronoNanoseconds(std::clamp(timeout, absl::ZeroDuration(), kLongest));
  }

  std::condition_variable_any waiters_;
};

}  // namespace sandy
