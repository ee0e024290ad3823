// sandyd: the root daemon. docs/architecture.md describes its parts.

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <csignal>

#include <CLI/CLI.hpp>
#include <absl/synchronization/mutex.h>

#include "lib/base/default_socket.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/base/version.h"
#include "policy/load.h"
#include "sandyd/daemon.h"
#include "sandyd/maintenance/journal.h"
#include "sandyd/maintenance/loop.h"
#include "sandyd/maintenance/reload.h"
#include "sandyd/rpc/acceptor.h"
#include "sandyd/rpc/listener.h"
#include "sandyd/systemd.h"

namespace sandy {
namespace {

struct Options {
  std::string socket = kDefaultSocket;
  std::string state_dir = "/var/lib/sandy";
  std::string policy{policy::kDefaultPolicyPath};
  uint32_t stall_seconds = 3600;
};

// Call before any thread starts. Returns the signalfd on which signals arrive.
absl::StatusOr<UniqueFd> PrepareProcess() {
  if (geteuid() != 0) return absl::FailedPreconditionError("sandyd must run as root");
  umask(077);
  // Credentials pass through this process, so it leaves no core file.
  RETURN_IF_ERROR(Sys(prctl(PR_SET_DUMPABLE, 0), "prctl"));
  // By default glibc makes eight arenas for each core, and raises these thresholds whenever a large
  // block is freed. Each arena could then keep up to 64 MB that it once needed.
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 4 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 4 * kMiB);
  rlimit files = {};
  RETURN_IF_ERROR(Sys(getrlimit(RLIMIT_NOFILE, &files), "getrlimit"));
  files.rlim_cur = files.rlim_max;
  RETURN_IF_ERROR(Sys(setrlimit(RLIMIT_NOFILE, &files), "setrlimit"));

  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::signal(ignored, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, pids would be reused before we reap them.
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&taken, signal);
  RETURN_IF_ERROR(Sys(sigprocmask(SIG_BLOCK, &taken, nullptr), "sigprocmask"));
  return OwnFd(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
}

// Zero if none is waiting.
uint32_t NextSignal(int signals) {
  signalfd_siginfo info = {};
  return read(signals, &info, sizeof info) == sizeof info ? info.ssi_signo : 0;
}

// Returns at once on SIGINT. After SIGTERM it keeps serving until the work in progress has ended,
// host.drain_seconds has passed, or a second SIGTERM arrives.
absl::Status ServeUntilStopped(const Daemon& daemon, Gate& gate, Acceptor& acceptor, int listener,
                               int signals) {
  MaintenanceLoop maintenance(daemon);
  const auto is_busy = [&] {
    const RunQueue::Load runs = daemon.runs->queue().load();
    return runs.going + runs.waiting > 0;
  };
  absl::Time next_heartbeat = absl::InfinitePast();
  absl::Time deadline = absl::InfiniteFuture();
  // Check the gate before the queue. A call queues its run before it leaves the gate, so no run is
  // missed.
  while (absl::Now() < deadline && (!gate.draining() || gate.HasWorkInProgress() || is_busy())) {
    if (absl::Now() >= next_heartbeat) {
      systemd::Notify("WATCHDOG=1");
      next_heartbeat = After(absl::Seconds(1));
    }
    RETURN_IF_ERROR(
        acceptor.Turn(listener, signals, absl::Milliseconds(gate.draining() ? 50 : 1000)));
    const uint32_t signal = NextSignal(signals);
    if (signal == SIGHUP) maintenance.AskForReload();
    if (signal == SIGINT || (signal == SIGTERM && gate.draining())) break;
    if (signal != SIGTERM) continue;
    gate.Drain();
    const absl::Duration time = absl::Seconds(daemon.policy->Get()->proto().host().drain_seconds());
    deadline = After(time);
    Log("stopping; work under way has up to " + absl::FormatDuration(time));
    systemd::Notify(absl::StrCat("STOPPING=1\nEXTEND_TIMEOUT_USEC=",
                                 absl::ToInt64Microseconds(time + absl::Minutes(1))));
  }
  return absl::OkStatus();
}

absl::Status Serve(const Options& options) {
  // Debian builds Abseil with its debugging on, which tracks every lock in one global graph and
  // aborts on a possible cycle. That is for tests: `scripts/sanitize thread` keeps it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  PreferJournal();
  ASSIGN_OR_RETURN(const UniqueFd signals, PrepareProcess());
  ASSIGN_OR_RETURN(const auto daemon, Daemon::Open(options.state_dir, options.policy));
  ASSIGN_OR_RETURN(const auto listener, Listener::Open(options.socket));
  Gate gate(*daemon->policy, *daemon->audit, *daemon->remote_users);
  ASSIGN_OR_RETURN(CallerNames names, CallerNames::Create());
  Acceptor acceptor(*daemon, gate, std::move(names), absl::Seconds(options.stall_seconds));
  RETURN_IF_ERROR(acceptor.Open());
  WarnOfUnknownActions(*daemon);
  Log("listening on " + options.socket);
  systemd::Notify("READY=1");
  absl::Status served = ServeUntilStopped(*daemon, gate, acceptor, listener->fd(), signals.get());
  gate.Drain();
  daemon->Stop();  // While the servers are still up, so that clients get their runs' results.
  acceptor.Close();
  daemon->RecordStop();
  AnnounceHead(daemon->audit->synced_head(), *daemon->host_key);
  return served;
}

}  // namespace
}  // namespace sandy

int main(int argc, char** argv) {
  sandy::Options options;
  CLI::App app("Sandy's daemon: runs agents' scripts in sandboxes, under a policy.", "sandyd");
  app.set_version_flag("--version", "sandyd " + std::string(sandy::Version()));
  app.option_defaults()->always_capture_default();
  app.add_option("--socket", options.socket, "Where to listen")->type_name("PATH");
  app.add_option("--state-dir", options.state_dir, "Sessions, images and the audit log")
      ->type_name("DIR");
  app.add_option("--policy", options.policy, "The policy; a policy.d beside it is read too")
      ->type_name("FILE");
  app.add_option("--stall-seconds", options.stall_seconds,
                 "How long to wait for a client that has stalled in mid-call")
      ->type_name("N")
      ->check(CLI::Range(2, 7 * 24 * 3600));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = sandy::Serve(options);
  sandy::LogIfError(status, "error");
  return status.ok() ? 0 : absl::IsPermissionDenied(status) ? 3 : 1;
}
