#include "lib/confine/child.h"

#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::spawn {
namespace {

constexpr size_t kMaxReportBytes = 64 * kKiB;

[[noreturn]] void BeChild(const Channel& parent, const ChildTask& task) {
  absl::StatusOr<UniqueFd> result = UniqueFd();
  if (const absl::Status tied = DieWithParent(parent.fd()); tied.ok()) {
    result = task(parent.fd());
  } else {
    result = tied;
  }
  std::vector<int> fds;
  if (result.ok() && result->valid()) fds.push_back(result->get());
  if (parent.Send(ToReport(result.status()), absl::InfiniteFuture(), fds).ok()) pause();
  _exit(1);
}

}  // namespace

absl::Status DieWithParent(int link) {
  RETURN_IF_ERROR(Sys(prctl(PR_SET_PDEATHSIG, SIGKILL), "set the parent-death signal"));
  // If the parent died before that took effect, its end of the link is closed.
  pollfd event = {.fd = link, .events = POLLIN};
  return poll(&event, 1, 0) == 0 ? absl::OkStatus() : absl::AbortedError("sandy-spawn has died");
}

absl::StatusOr<Child> RunChild(uint64_t clone_flags, const ChildTask& task) {
  ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
  ASSIGN_OR_RETURN(link.second, OwnFd(fcntl(link.second.get(), F_DUPFD_CLOEXEC, kLowestLinkFd),
                                      "duplicate a descriptor"));
  int pidfd = -1;
  clone_args args = {};
  args.flags = clone_flags | CLONE_PIDFD;
  args.pidfd = reinterpret_cast<uintptr_t>(&pidfd);
  args.exit_signal = SIGCHLD;
  const long pid = syscall(SYS_clone3, &args, sizeof args);
  RETURN_IF_ERROR(Sys(pid, "clone3"));
  if (pid == 0) {
    link.first.Reset();
    BeChild(Channel(std::move(link.second), kMaxReportBytes), task);
  }
  Child child = {Process(static_cast<pid_t>(pid), UniqueFd(pidfd)), UniqueFd()};
  link.second.Reset();
  ASSIGN_OR_RETURN(child.result, AwaitReport(Channel(std::move(link.first), kMaxReportBytes)));
  return child;
}

absl::StatusOr<UniqueFd> AwaitReport(const Channel& link) {
  jail::Report report;
  std::vector<UniqueFd> fds;
  const absl::Status received = link.Receive(report, absl::InfiniteFuture(), &fds);
  // The link closes on exec. It also closes if the child is killed; a caller then finds no result,
  // or a jail that has ended.
  if (!absl::IsAborted(received)) RETURN_IF_ERROR(received);
  if (report.has_failure()) {
    return absl::Status(static_cast<absl::StatusCode>(report.failure().code()),
                        report.failure().message());
  }
  return fds.empty() ? UniqueFd() : std::move(fds.front());
}

jail::Report ToReport(const absl::Status& status) {
  jail::Report report;
  if (!status.ok()) {
    report.mutable_failure()->set_code(status.raw_code());
    report.mutable_failure()->set_message(Message(status));
  }
  return report;
}

}  // namespace sandy::spawn
