#include "lib/confine/confine.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "lib/base/file.h"
#include "lib/confine/child.h"
#include "lib/confine/identity.h"
#include "lib/confine/landlock.h"
#include "lib/confine/namespaces.h"
#include "lib/confine/rootfs.h"
#include "lib/confine/seccomp.h"

namespace sandy::spawn {
namespace {

constexpr int kMaxProgramFds = 8;

absl::Status JoinCgroups(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds) {
  for (const uint32_t index : spec.cgroup_procs_fd()) {
    RETURN_IF_ERROR(Annotate(WriteAll(fds[index].get(), "0"), "join the cgroup"));
  }
  // When the host itself runs out of memory, jails are killed first, whatever sandyd's own score
  // is.
  return WriteAt(AT_FDCWD, "/proc/self/oom_score_adj", "500");
}

// With no link followed, /proc/self/fd cannot lead the working directory back to the host.
absl::Status EnterWorkingDirectory(const jail::JailSpec& spec) {
  ASSIGN_OR_RETURN(
      const UniqueFd directory,
      OpenWithoutLinks(AT_FDCWD, "/" + spec.working_directory(), O_PATH | O_DIRECTORY));
  return Sys(fchdir(directory.get()), "enter the working directory");
}

absl::Status LowerResourceLimits(const jail::JailSpec& spec) {
  const std::array<std::pair<int, rlim_t>, 3> limits = {
      {{RLIMIT_CORE, 0}, {RLIMIT_NOFILE, 16384}, {RLIMIT_FSIZE, spec.max_file_bytes()}}};
  for (const auto& [resource, most] : limits) {
    rlimit limit = {};
    RETURN_IF_ERROR(Sys(getrlimit(resource, &limit), "getrlimit"));
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
    RETURN_IF_ERROR(Sys(setrlimit(resource, &limit), "setrlimit"));
  }
  return absl::OkStatus();
}

// Leaves exactly the program's descriptors open across the exec.
absl::Status ArrangeDescriptors(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds) {
  const int count = spec.program_fd_size();
  std::vector<UniqueFd> copies;  // Above the targets, so that no dup2 overwrites a later source.
  for (const uint32_t index : spec.program_fd()) {
    ASSIGN_OR_RETURN(copies.emplace_back(),
                     OwnFd(fcntl(fds[index].get(), F_DUPFD_CLOEXEC, count), "copy a descriptor"));
  }
  for (int target = 0; target < count; ++target) {
    RETURN_IF_ERROR(Sys(dup2(copies[target].get(), target), "dup2"));
  }
  return Sys(close_range(count, ~0U, CLOSE_RANGE_CLOEXEC), "close_range");
}

absl::Status Execute(const jail::JailSpec& spec) {
  const std::vector<std::string> argv(spec.argv().begin(), spec.argv().end());
  const std::vector<std::string> env(spec.env().begin(), spec.env().end());
  execve(argv[0].c_str(), ToArgv(argv).data(), ToArgv(env).data());
  const int error = errno;
  return ErrnoError("execute " + argv[0] + ", which must be executable by all users", error);
}

// The whole confinement. The process is already pid 1 of a new pid namespace. Returns only on
// failure.
absl::Status Confine(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds, int link) {
  // First, so that all that follows is charged to the jail, and the cgroup namespace is rooted
  // there.
  RETURN_IF_ERROR(JoinCgroups(spec, fds));
  // A mount can be cloned only from the namespace that it is in, so this precedes leaving it.
  ASSIGN_OR_RETURN(const std::vector<UniqueFd> mounts, MakeMounts(spec, fds));
  RETURN_IF_ERROR(EnterNamespaces(spec));
  // From here on no path leads to the host.
  RETURN_IF_ERROR(EnterRoot(spec, mounts));
  // From here on there is no privilege, and no way to regain any.
  RETURN_IF_ERROR(BecomeJailUser(spec.remote_uid() != 0 ? spec.remote_uid() : spec.id()));
  RETURN_IF_ERROR(DieWithParent(link));
  return SealAndExecute(spec, fds);
}

}  // namespace

absl::Status CheckSpec(const jail::JailSpec& spec, size_t fd_count) {
  const auto sent = [fd_count](uint32_t index) { return index < fd_count; };
  const bool complete =
      spec.id() != 0 && spec.profile() != jail::JailSpec::PROFILE_UNSPECIFIED &&
      jail::JailSpec::Profile_IsValid(spec.profile()) && !spec.argv().empty() &&
      (spec.profile() == jail::JailSpec::SHIM) == (spec.remote_uid() != 0) &&
      (!spec.cgroup_procs_fd().empty() || spec.has_container()) &&
      spec.program_fd_size() > STDERR_FILENO && spec.program_fd_size() <= kMaxProgramFds &&
      std::ranges::all_of(spec.program_fd(), sent) &&
      std::ranges::all_of(spec.cgroup_procs_fd(), sent) &&
      std::ranges::all_of(spec.mounts(),
                          [&](const auto& mount) { return sent(mount.source_fd()); });
  return complete ? absl::OkStatus() : absl::InternalError("the jail's spec is incomplete");
}

absl::Status SealAndExecute(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds) {
  RETURN_IF_ERROR(EnterWorkingDirectory(spec));
  RETURN_IF_ERROR(LowerResourceLimits(spec));
  RETURN_IF_ERROR(ArrangeDescriptors(spec, fds));
  // These two rely on no-new-privs. Seccomp is last, as it forbids the calls above.
  RETURN_IF_ERROR(RestrictFiles(spec));
  RETURN_IF_ERROR(RestrictSystemCalls(spec.profile()));
  return Execute(spec);
}

absl::StatusOr<Process> StartConfined(const jail::JailSpec& spec,
                                      const std::vector<UniqueFd>& fds) {
  RETURN_IF_ERROR(CheckSpec(spec, fds.size()));
  if (spec.has_container()) return absl::InternalError("a container is for sandy-docker to build");
  absl::StatusOr<Child> child =
      RunChild(CLONE_NEWPID, [&](int link) { return Confine(spec, fds, link); });
  if (!child.ok()) return child.status();
  return std::move(child->process);
}

}  // namespace sandy::spawn
