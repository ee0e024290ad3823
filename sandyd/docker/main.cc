// sandy-docker is the only part of Sandy that speaks to a Docker engine. It runs as root with one
// thread, and either builds and watches one jail (jail.proto) or does one task (docker.proto).

#include <sys/stat.h>

#include "sandyd/docker/container.h"
#include "sandyd/docker/tasks.h"
#include "sandyd/spawn/watch.h"

namespace sandy::docker {
namespace {

int ServeTask(const Channel& daemon) {
  DockerTask task;
  const absl::Status received = daemon.Receive(task, absl::InfiniteFuture());
  const absl::StatusOr<std::string> done = received.ok() ? RunTask(task) : received;
  Outcome outcome;
  outcome.set_failure(Message(done.status()));
  outcome.set_description(done.value_or(""));
  return daemon.Send(outcome, absl::InfiniteFuture()).ok() && done.ok() ? 0 : 1;
}

}  // namespace
}  // namespace sandy::docker

int main(int argc, char** argv) {
  umask(022);  // What root puts in a jail must be readable by the jail's uid.
  const sandy::Channel daemon = sandy::spawn::TakeDaemonChannel();
  if (argc == 2 && absl::string_view(argv[1]) == "task") return sandy::docker::ServeTask(daemon);
  return sandy::spawn::SendFinalReport(daemon, sandy::docker::RunContainer(daemon));
}
