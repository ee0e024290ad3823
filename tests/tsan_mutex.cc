// Shows absl::Mutex to ThreadSanitizer. Debian's Abseil is not instrumented, so without this,
// everything that a mutex guards would look raced. Only `scripts/sanitize thread` links this file,
// with the linker's --wrap for each function below (see lib/CMakeLists.txt).

#include <sanitizer/tsan_interface.h>

#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

namespace sandy::tsan {

#define REAL(name) asm("__real__ZN4absl7debian3" name)
#define WRAP(name) asm("__wrap__ZN4absl7debian3" name)

void RealLock(absl::Mutex* mutex) REAL("5Mutex4LockEv");
void RealUnlock(absl::Mutex* mutex) REAL("5Mutex6UnlockEv");
void RealRelease(absl::Mutex** lock) REAL("19ReleasableMutexLock7ReleaseEv");

void Lock(absl::Mutex* mutex) WRAP("5Mutex4LockEv");
void Unlock(absl::Mutex* mutex) WRAP("5Mutex6UnlockEv");
void Release(absl::Mutex** lock) WRAP("19ReleasableMutexLock7ReleaseEv");
void Await(absl::Mutex* mutex, const absl::Condition& condition)
    WRAP("5Mutex5AwaitERKNS0_9ConditionE");
bool AwaitWithTimeout(absl::Mutex* mutex, const absl::Condition& condition, absl::Duration timeout)
    WRAP("5Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE");
void SetDetectionMode(absl::OnDeadlockCycle mode)
    WRAP("29SetMutexDeadlockDetectionModeENS0_15OnDeadlockCycleE");

void Lock(absl::Mutex* mutex) {
  RealLock(mutex);
  __tsan_acquire(mutex);
}

void Unlock(absl::Mutex* mutex) {
  __tsan_release(mutex);
  RealUnlock(mutex);
}

// A ReleasableMutexLock's only member is the pointer to its mutex.
void Release(absl::Mutex** lock) {
  __tsan_release(*lock);
  RealRelease(lock);
}

// Polls, because Abseil would evaluate the condition on another thread after TSan saw it unlock.
bool AwaitWithTimeout(absl::Mutex* mutex, const absl::Condition& condition,
                      absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  while (!condition.Eval()) {
    if (absl::Now() >= deadline) return false;
    Unlock(mutex);
    absl::SleepFor(absl::Milliseconds(1));
    Lock(mutex);
  }
  return true;
}

void Await(absl::Mutex* mutex, const absl::Condition& condition) {
  AwaitWithTimeout(mutex, condition, absl::InfiniteDuration());
}

// Leaves Abseil's detection on, so that a cycle in the order of locks fails the run.
void SetDetectionMode(absl::OnDeadlockCycle /*mode*/) {}

}  // namespace sandy::tsan
