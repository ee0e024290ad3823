// sandy-spawn builds one jail for sandyd, and watches it until either of them ends. It runs as root
// with one thread, and takes the two requests of proto/sandy/internal/jail.proto and nothing else.

#include <sys/stat.h>

#include <vector>

#include "lib/confine/confine.h"
#include "sandyd/spawn/user_mount.h"
#include "sandyd/spawn/watch.h"

namespace sandy::spawn {
namespace {

// On every path out, the destructor of `jail` kills the jail's pid 1, which takes its whole pid
// namespace with it.
absl::StatusOr<jail::Report> Supervise(const Channel& daemon) {
  jail::JailSpec spec;
  std::vector<UniqueFd> fds;
  RETURN_IF_ERROR(daemon.Receive(spec, absl::InfiniteFuture(), &fds));
  jail::Report last;
  if (spec.has_probe()) {
    RETURN_IF_ERROR(MakeUserMount(spec.probe(), spec.id()).status());
    last.mutable_attached();
    return last;
  }
  ASSIGN_OR_RETURN(const Process jail, StartConfined(spec, fds));
  fds.clear();  // So that the jail's pipes and sockets close when it ends.
  RETURN_IF_ERROR(Watch(daemon, spec.id(), jail.pidfd()));
  ASSIGN_OR_RETURN(const int exit_code, jail.Wait());
  last.set_exited(exit_code);
  return last;
}

}  // namespace
}  // namespace sandy::spawn

int main() {
  umask(022);  // What root puts in a jail must be readable by the jail's uid.
  const sandy::Channel daemon = sandy::spawn::TakeDaemonChannel();
  return sandy::spawn::SendFinalReport(daemon, sandy::spawn::Supervise(daemon));
}
