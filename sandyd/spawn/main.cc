// sandy-spawn builds one jail for sandyd, and watches it until either of them ends. It runs as root
// with one thread, and takes the two requests of proto/sandy/internal/jail.proto and nothing else.

#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <vector>

#include "lib/base/channel.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "sandyd/spawn/attach.h"
#include "sandyd/spawn/child.h"
#include "sandyd/spawn/confine.h"

namespace sandy::spawn {
namespace {

constexpr int kChannelFd = 3;
constexpr size_t kMaxRequestBytes = kMaxMessageBytes + 1 * kMiB;

// Gives the jail's exit code. On every path out, the destructor of `jail` kills the jail's pid 1,
// which takes its whole pid namespace with it.
absl::StatusOr<int> Supervise(const Channel& daemon) {
  jail::JailSpec spec;
  std::vector<UniqueFd> fds;
  RETURN_IF_ERROR(daemon.Receive(spec, absl::InfiniteFuture(), &fds));
  ASSIGN_OR_RETURN(const Process jail, StartConfined(spec, fds));
  fds.clear();  // So that the jail's pipes and sockets close when it ends.

  jail::Report report;
  report.mutable_started();
  RETURN_IF_ERROR(daemon.Send(report, absl::InfiniteFuture()));

  for (bool attached = false;; attached = true) {
    std::array<pollfd, 2> events = {{{jail.pidfd(), POLLIN}, {daemon.fd(), POLLIN}}};
    RETURN_IF_ERROR(Sys(poll(events.data(), events.size(), -1), "poll"));
    if (events[0].revents != 0) break;

    jail::Attach request;
    if (attached || !daemon.Receive(request, absl::InfiniteFuture()).ok()) {
      jail.Kill();  // sandyd asks for this by closing its side, as it also does by dying.
      break;
    }
    RETURN_IF_ERROR(Attach(request, spec.id(), jail));
    report.mutable_attached();
    RETURN_IF_ERROR(daemon.Send(report, absl::InfiniteFuture()));
  }
  return jail.Wait();
}

}  // namespace
}  // namespace sandy::spawn

int main() {
  umask(022);  // What root puts in a jail must be readable by the jail's uid.
  const sandy::Channel daemon(sandy::UniqueFd(sandy::spawn::kChannelFd),
                              sandy::spawn::kMaxRequestBytes);
  const absl::StatusOr<int> exit_code = sandy::spawn::Supervise(daemon);
  sandy::jail::Report report = sandy::spawn::ToReport(exit_code.status());
  if (exit_code.ok()) report.set_exited(*exit_code);
  if (!daemon.Send(report, absl::InfiniteFuture()).ok()) {
    sandy::LogIfError(exit_code.status(), "this program is for sandyd to run");
  }
  return exit_code.ok() ? 0 : 1;
}
