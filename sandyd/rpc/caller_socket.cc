#include "sandyd/rpc/caller_socket.h"

#include <unistd.h>

#include <csignal>
#include <ctime>

#include "lib/base/log.h"
#include "lib/base/status.h"

namespace sandy {
namespace {

// sandyd has no other use for this signal, and by default a process ignores it.
constexpr int kInterruptSignal = SIGURG;

// Starts a timer that sends the calling thread a harmless signal every millisecond.
absl::StatusOr<timer_t> StartInterrupting() {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  RETURN_IF_ERROR(Sys(sigaction(kInterruptSignal, &action, nullptr), "sigaction"));

  sigevent event = {.sigev_signo = kInterruptSignal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();  // glibc 2.36 has no public name for this field.
  timer_t timer = nullptr;
  RETURN_IF_ERROR(Sys(timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create"));
  constexpr timespec kPeriod = {.tv_nsec = 1'000'000};
  const itimerspec schedule = {.it_interval = kPeriod, .it_value = kPeriod};
  timer_settime(timer, 0, &schedule, nullptr);  // It fails only for invalid arguments.
  return timer;
}

}  // namespace

// The kernel stops lingering as soon as the closing thread has a signal pending.
CallerSocket::~CallerSocket() {
  if (!fd_.valid()) return;
  const absl::StatusOr<timer_t> timer = StartInterrupting();
  LogIfError(timer.status(), "bound the time to close a connection");
  fd_.Reset();
  if (timer.ok()) timer_delete(*timer);
}

}  // namespace sandy
