#include "client/common/process.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "lib/base/time.h"

namespace sandy::client {
namespace {

constexpr int kExitKilled = 137;

bool IsIgnored(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

absl::Status PrepareProcess() {
  while (true) {
    ASSIGN_OR_RETURN(UniqueFd null, Open("/dev/null", O_RDWR));
    if (null.get() > STDERR_FILENO) break;
    std::ignore = null.Release();  // It stands in for a standard descriptor from now on.
  }
  // If SIGCHLD was inherited as ignored, a helper's exit status would be lost.
  if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) return ErrnoError("restore SIGCHLD");
  return std::signal(SIGPIPE, SIG_IGN) == SIG_ERR ? ErrnoError("ignore SIGPIPE") : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Interrupts>> Interrupts::Watch(absl::Duration grace) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  if (!IsIgnored(SIGHUP)) sigaddset(&set, SIGHUP);  // So that nohup still works.
  RETURN_IF_ERROR(Sys(sigprocmask(SIG_BLOCK, &set, nullptr), "block signals"));
  ASSIGN_OR_RETURN(UniqueFd signals, OwnFd(signalfd(-1, &set, SFD_CLOEXEC), "signalfd"));
  ASSIGN_OR_RETURN(FdPair done, MakePipe());
  return std::make_unique<Interrupts>(std::move(signals), std::move(done), grace);
}

Interrupts::Interrupts(UniqueFd signals, FdPair done, absl::Duration grace)
    : signals_(std::move(signals)),
      done_(std::move(done)),
      thread_([this, grace] { Run(grace); }) {}

Interrupts::~Interrupts() { done_.second.Reset(); }

void Interrupts::Run(absl::Duration grace) {
  // With no events asked for, stdout reports only an error or a hang-up.
  std::array<pollfd, 3> watched = {{{.fd = done_.first.get(), .events = POLLIN},
                                    {.fd = signals_.get(), .events = POLLIN},
                                    {.fd = STDOUT_FILENO}}};
  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
  if (watched[0].revents != 0) return;
  if (watched[1].revents != 0) {
    signalfd_siginfo first;
    std::ignore = TEMP_FAILURE_RETRY(read(signals_.get(), &first, sizeof first));
  }
  stop_.request_stop();

  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size() - 1, PollTimeout(After(grace))));
  if (watched[0].revents == 0) _exit(kExitKilled);
}

}  // namespace sandy::client
