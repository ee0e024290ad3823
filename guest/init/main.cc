// sandy-init is pid 1 of a sandbox. It checks the boundary, binds the listening sockets that are
// the sandbox's only network access and passes them to sandyd, starts the runner, and exits with
// the runner's status, which ends every other process in the sandbox.

#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "guest/init/boundary.h"
#include "guest/init/digest.h"
#include "guest/init/output_quota.h"
#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/time.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::init {
namespace {

constexpr int kNoBoundaryExit = 4;

absl::StatusOr<UniqueFd> Bind(const guest::Listener& listener) {
  const int type = listener.datagram() ? SOCK_DGRAM : SOCK_STREAM;
  ASSIGN_OR_RETURN(UniqueFd fd, OwnFd(socket(AF_INET, type | SOCK_CLOEXEC, 0), "make a socket"));
  const sockaddr_in address = {
      .sin_family = AF_INET,
      .sin_port = htons(static_cast<uint16_t>(listener.port())),
      .sin_addr = {htonl(listener.datagram() ? INADDR_LOOPBACK : INADDR_ANY)}};
  RETURN_IF_ERROR(
      Sys(bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind"));
  if (!listener.datagram()) RETURN_IF_ERROR(Sys(listen(fd.get(), SOMAXCONN), "listen"));
  return fd;
}

absl::StatusOr<Process> Launch(const Channel& daemon) {
  guest::ToInit request;
  std::vector<UniqueFd> extras;
  RETURN_IF_ERROR(daemon.Receive(request, absl::InfiniteFuture(), &extras));
  const guest::Launch& launch = request.launch();
  if (launch.argv().empty()) return absl::InternalError("expected a program to launch");

  std::vector<UniqueFd> listeners;
  std::vector<int> fds;
  for (const guest::Listener& listener : launch.listeners()) {
    ASSIGN_OR_RETURN(listeners.emplace_back(), Bind(listener));
    fds.push_back(listeners.back().get());
  }
  const UniqueFd program_channel(guest::kProgramChannelFd);
  std::vector<int> given = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, program_channel.get()};
  for (const UniqueFd& extra : extras) given.push_back(extra.get());
  ASSIGN_OR_RETURN(Process program,
                   Process::Spawn({launch.argv().begin(), launch.argv().end()},
                                  {launch.env().begin(), launch.env().end()}, given));
  guest::FromInit reply;
  reply.mutable_ready();
  RETURN_IF_ERROR(daemon.Send(reply, absl::InfiniteFuture(), fds));
  return program;
}

absl::StatusOr<OutputQuota> AcceptClaim(const Channel& daemon, const Process& program) {
  guest::ToInit request;
  RETURN_IF_ERROR(daemon.Receive(request, absl::InfiniteFuture()));
  if (!request.has_claim()) return absl::InternalError("expected a claim");
  RETURN_IF_ERROR(CheckWorkspace(request.claim().has_output()));
  OutputQuota quota(request.claim(), program.pid());
  guest::FromInit reply;
  reply.mutable_claimed();
  RETURN_IF_ERROR(daemon.Send(reply, absl::InfiniteFuture()));
  return quota;
}

// Returns a descriptor that is readable when a child has ended.
absl::StatusOr<UniqueFd> WatchChildren() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  RETURN_IF_ERROR(Sys(sigprocmask(SIG_BLOCK, &signals, nullptr), "block SIGCHLD"));
  return OwnFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
}

// A shell's background jobs can outlive their parent, and count towards limits.pids until pid 1
// has reaped them. The program itself is left for its own Wait.
void ReapOrphans(int children, pid_t program) {
  signalfd_siginfo signal = {};
  std::ignore = read(children, &signal, sizeof signal);
  for (siginfo_t ended = {}; waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0;
       ended = {}) {
    if (ended.si_pid == 0 || ended.si_pid == program) return;
    waitpid(ended.si_pid, nullptr, 0);
  }
}

// Answers sandyd until the program ends, sandyd asks for a halt, or the quota is exceeded.
absl::Status ServeDaemon(const Channel& daemon, const Process& program, OutputQuota& quota) {
  ASSIGN_OR_RETURN(const UniqueFd children, WatchChildren());
  while (quota.IsWithinLimit()) {
    std::array<pollfd, 3> events = {
        {{program.pidfd(), POLLIN}, {daemon.fd(), POLLIN}, {children.get(), POLLIN}}};
    RETURN_IF_ERROR(Sys(
        TEMP_FAILURE_RETRY(poll(events.data(), events.size(), PollTimeout(quota.due()))), "poll"));
    if (events[0].revents != 0) break;
    if (events[2].revents != 0) ReapOrphans(children.get(), program.pid());
    if (events[1].revents == 0) continue;
    guest::ToInit request;
    RETURN_IF_ERROR(daemon.Receive(request, absl::InfiniteFuture()));
    if (!request.has_digest()) break;
    guest::FromInit reply;
    *reply.mutable_digest() = DigestFile(guest::Inside(guest::kOutput), request.digest(),
                                         [&quota] { return quota.IsWithinLimit(); });
    RETURN_IF_ERROR(daemon.Send(reply, absl::InfiniteFuture()));
  }
  return absl::OkStatus();
}

absl::StatusOr<int> Run(const Channel& daemon) {
  RETURN_IF_ERROR(CheckBoundary());
  // The script will share this uid. This keeps it out of our memory and descriptors.
  RETURN_IF_ERROR(Sys(prctl(PR_SET_DUMPABLE, 0), "forbid tracing"));
  ASSIGN_OR_RETURN(const Process program, Launch(daemon));
  ASSIGN_OR_RETURN(OutputQuota quota, AcceptClaim(daemon, program));
  RETURN_IF_ERROR(ServeDaemon(daemon, program, quota));

  // CheckBoundary has shown that this is pid 1 of its own namespace, with a uid that only the
  // sandbox has. So this reaches all else in the sandbox, and nothing outside it.
  if (kill(-1, SIGKILL) < 0 && errno != ESRCH) return ErrnoError("kill");
  guest::FromInit notice;
  if (quota.IsWithinLimit(/*now=*/true)) {
    guest::Halted& halted = *notice.mutable_halted();
    if (const auto size = quota.output().Summary()) *halted.mutable_output_size() = *size;
  } else {
    notice.set_output_full(quota.output().unreadable().substr(0, 512));
  }
  RETURN_IF_ERROR(daemon.Send(notice, absl::InfiniteFuture()));
  return program.Wait();
}

}  // namespace
}  // namespace sandy::init

int main() {
  const sandy::Channel daemon(sandy::UniqueFd(sandy::guest::kInitChannelFd), 1 * sandy::kMiB);
  const absl::StatusOr<int> exit_code = sandy::init::Run(daemon);
  if (exit_code.ok()) return *exit_code;

  sandy::LogIfError(exit_code.status(), "refusing to run");
  sandy::guest::FromInit reply;
  reply.set_failure(sandy::Message(exit_code.status()));
  daemon.Send(reply, absl::Now()).IgnoreError();  // Outside a sandbox nobody is listening.
  return sandy::init::kNoBoundaryExit;
}
