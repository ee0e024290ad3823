#include "sandyd/docker/container.h"

#include <poll.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/local_socket.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/confine/child.h"
#include "lib/confine/confine.h"
#include "lib/confine/container_entry.h"
#include "lib/confine/namespaces.h"
#include "lib/confine/rootfs.h"
#include "sandyd/docker/container_spec.h"
#include "sandyd/docker/engine.h"
#include "sandyd/spawn/watch.h"

namespace sandy::docker {
namespace {

// A container's pid 1.
struct Entry {
  pid_t pid;
  UniqueFd pidfd;
  Channel link;
};

// Asks the kernel directly, because RandomHex would make this program load OpenSSL. getentropy(3)
// fills the whole buffer or fails.
absl::StatusOr<std::string> KernelRandomHex(size_t byte_count) {
  std::string bytes(byte_count, '\0');
  RETURN_IF_ERROR(Sys(getentropy(bytes.data(), bytes.size()), "get random bytes"));
  return absl::BytesToHexString(bytes);
}

// Connects to sandy-entry inside the container's network namespace. Runs in a child process.
absl::StatusOr<UniqueFd> Dial(int pidfd, const std::string& token) {
  RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWNET), "join the container's network"));
  ASSIGN_OR_RETURN(UniqueFd link,
                   OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  const absl::Time deadline = After(absl::Seconds(10));
  while (connect(link.get(), EntryAddress(token).get(), sizeof(sockaddr_un)) < 0) {
    const bool ended = WaitFor(pidfd, POLLIN, After(absl::Milliseconds(2))).ok();
    if (ended || absl::Now() > deadline) return absl::UnavailableError("sandy-entry did not start");
  }
  return link;
}

// Does not trust the pid that the engine reported: the process must know the token and have the
// jail's uid.
absl::StatusOr<Entry> FindEntry(pid_t pid, uint32_t id, const std::string& token) {
  ASSIGN_OR_RETURN(UniqueFd pidfd, OwnFd(syscall(SYS_pidfd_open, pid, 0), "pidfd_open"));
  ASSIGN_OR_RETURN(spawn::Child dialler,
                   spawn::RunChild(0, [&](int) { return Dial(pidfd.get(), token); }));
  ASSIGN_OR_RETURN(const ucred peer, PeerOf(dialler.result.get()));
  if (peer.pid != pid || peer.uid != id)
    return absl::UnavailableError(
        "the process that answered in the container has the wrong pid or uid");
  return Entry{pid, std::move(pidfd), Channel(std::move(dialler.result), 64 * kKiB)};
}

// Runs in a grandchild that is in the container's pid namespace, as /proc requires. It executes
// nothing, and is gone before sandy-init starts.
absl::StatusOr<UniqueFd> MountJailFilesInside(const jail::JailSpec& spec,
                                              const std::vector<UniqueFd>& fds, int pidfd) {
  ASSIGN_OR_RETURN(const std::vector<UniqueFd> mounts, spawn::MakeMounts(spec, fds));
  RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWNET), "join the container's network"));
  RETURN_IF_ERROR(spawn::SetUpLoopback(spec));
  RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWNS), "join the container's mounts"));
  RETURN_IF_ERROR(spawn::CoverRoot(spec, mounts));
  return Open("/", O_PATH);  // A valid descriptor tells the parent that this succeeded.
}

// Gives the container the mounts that a native jail has, by descriptor and with the same code.
absl::Status MountJailFiles(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds,
                            int pidfd) {
  const auto descend = [&](int) -> absl::StatusOr<UniqueFd> {
    RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWPID), "join the container's processes"));
    ASSIGN_OR_RETURN(spawn::Child inside, spawn::RunChild(0, [&](int) {
                       return MountJailFilesInside(spec, fds, pidfd);
                     }));
    return std::move(inside.result);
  };
  ASSIGN_OR_RETURN(const spawn::Child child, spawn::RunChild(0, descend));
  return child.result.valid() ? absl::OkStatus() : absl::AbortedError("mounting was interrupted");
}

// Sends the spec to sandy-entry. Only the program's own descriptors enter the container.
absl::Status HandOver(jail::JailSpec spec, const std::vector<UniqueFd>& fds, const Channel& link) {
  spec.clear_files();
  spec.clear_mounts();
  spec.clear_cgroup_procs_fd();
  spec.mutable_container()->Clear();
  std::vector<int> given;
  for (uint32_t& index : *spec.mutable_program_fd()) {
    given.push_back(fds[index].get());
    index = given.size() - 1;
  }
  RETURN_IF_ERROR(link.Send(spec, absl::InfiniteFuture(), given));
  return spawn::AwaitReport(link).status();
}

// Moves the container into the cgroup that sandyd made, where its user's totals and the host's
// apply. An engine that uses systemd's cgroup driver could not be told to start it there.
absl::Status MoveToOwnCgroup(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds,
                             const Entry& entry) {
  if (spec.cgroup_procs_fd().empty()) return absl::InternalError("the jail's spec has no cgroup");
  for (const uint32_t index : spec.cgroup_procs_fd()) {
    // Once the process has ended, its pid may be reused.
    if (WaitFor(entry.pidfd.get(), POLLIN, absl::Now()).ok()) {
      return absl::UnavailableError("sandy-entry has ended");
    }
    RETURN_IF_ERROR(Annotate(WriteAll(fds[index].get(), std::to_string(entry.pid)),
                             "move the container into its user's cgroup"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<jail::Report> RunContainer(const Channel& daemon) {
  jail::JailSpec spec;
  std::vector<UniqueFd> fds;
  RETURN_IF_ERROR(daemon.Receive(spec, absl::InfiniteFuture(), &fds));
  RETURN_IF_ERROR(spawn::CheckSpec(spec, fds.size()));
  spec.add_mount_points("sys");  // Left empty.

  ASSIGN_OR_RETURN(const Engine engine, Engine::Negotiate(spec.container().engine()));
  ASSIGN_OR_RETURN(const std::string token, KernelRandomHex(16));
  ASSIGN_OR_RETURN(const std::string suffix, KernelRandomHex(8));
  const std::string name = "sandy-" + suffix;
  const std::string path = "/containers/" + name;
  // The cgroup that the engine made. It is destroyed last, and removed even if the engine has
  // stopped answering.
  std::unique_ptr<Cgroup> cgroup;
  const absl::Cleanup remove = [&] { LogIfError(engine.Delete(path + "?force=true"), name); };
  RETURN_IF_ERROR(
      engine.Post("/containers/create?name=" + name, ContainerSpec(spec, token)).status());
  RETURN_IF_ERROR(engine.Post(path + "/start").status());
  ASSIGN_OR_RETURN(const Json started, engine.Get(path + "/json"));

  const absl::StatusOr<Entry> entry = FindEntry(Member(started, "/State/Pid", 0), spec.id(), token);
  RETURN_IF_ERROR(Annotate(entry.status(),
                           "cannot reach the container's process. The engine must be on this "
                           "host, with a runtime such as runc, and without userns-remap"));
  const int pidfd = entry->pidfd.get();
  const absl::Cleanup end = [pidfd] { KillProcess(pidfd); };  // Works even if the engine is down.
  ASSIGN_OR_RETURN(cgroup,
                   Cgroup::OfContainer(entry->pid, Member<std::string>(started, "/Id", name)));
  if (!cgroup->Enforces(LimitsOf(spec))) {
    return absl::UnavailableError("the engine did not apply the memory, CPU and pids limits");
  }
  RETURN_IF_ERROR(MoveToOwnCgroup(spec, fds, *entry));
  RETURN_IF_ERROR(MountJailFiles(spec, fds, pidfd));
  RETURN_IF_ERROR(HandOver(spec, fds, entry->link));
  fds.clear();  // So that the jail's pipes and sockets close when it ends.
  RETURN_IF_ERROR(spawn::Watch(daemon, spec.id(), pidfd));

  ASSIGN_OR_RETURN(const Json waited, engine.Post(path + "/wait"));
  jail::Report last;
  last.set_exited(Member(waited, "/StatusCode", 1));
  return last;
}

}  // namespace sandy::docker
