#include "sandyd/spawn/watch.h"

#include <poll.h>

#include <array>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/confine/child.h"
#include "sandyd/spawn/attach.h"

namespace sandy::spawn {

Channel TakeDaemonChannel() { return {UniqueFd(3), kMaxMessageBytes + 1 * kMiB}; }

absl::Status Watch(const Channel& daemon, uint32_t id, int pidfd) {
  jail::Report started;
  started.mutable_started();
  RETURN_IF_ERROR(daemon.Send(started, absl::InfiniteFuture()));

  for (bool attached = false;; attached = true) {
    std::array<pollfd, 2> events = {{{pidfd, POLLIN}, {daemon.fd(), POLLIN}}};
    RETURN_IF_ERROR(Sys(poll(events.data(), events.size(), -1), "poll"));
    if (events[0].revents != 0) return absl::OkStatus();

    jail::Attach request;
    if (attached || !daemon.Receive(request, absl::InfiniteFuture()).ok()) {
      KillProcess(pidfd);  // sandyd has closed its side, either to ask for this or because it died.
      return WaitFor(pidfd, POLLIN, absl::InfiniteFuture());
    }
    RETURN_IF_ERROR(Attach(request, id, pidfd));
    jail::Report report;
    report.mutable_attached();
    RETURN_IF_ERROR(daemon.Send(report, absl::InfiniteFuture()));
  }
}

int SendFinalReport(const Channel& daemon, const absl::StatusOr<jail::Report>& last) {
  if (!daemon.Send(last.value_or(ToReport(last.status())), absl::InfiniteFuture()).ok()) {
    LogIfError(last.status(), "this program is for sandyd to run");
  }
  return last.ok() ? 0 : 1;
}

}  // namespace sandy::spawn
