#include "lib/base/process.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include <absl/cleanup/cleanup.h>

#include "lib/base/file.h"

namespace sandy {

absl::StatusOr<Process> Process::Spawn(const std::vector<std::string>& argv,
                                       const std::vector<std::string>& env,
                                       const std::vector<int>& fds) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup free_actions = [&] { posix_spawn_file_actions_destroy(&actions); };
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup free_attributes = [&] { posix_spawnattr_destroy(&attributes); };

  // Each source is first copied above the targets, so that no dup2 overwrites a later one's source.
  const int count = static_cast<int>(fds.size());
  std::vector<UniqueFd> copies;
  bool failed = false;
  for (int target = 0; target < count; ++target) {
    ASSIGN_OR_RETURN(copies.emplace_back(),
                     OwnFd(fcntl(fds[target], F_DUPFD_CLOEXEC, count), "duplicate a descriptor"));
    failed |= posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target) != 0;
  }
  failed |= posix_spawn_file_actions_addclosefrom_np(&actions, count) != 0;
  if (failed) return absl::InternalError("cannot arrange the descriptors of " + argv[0]);

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0].c_str(), &actions, &attributes, ToArgv(argv).data(),
                                ToArgv(env).data());
  if (error != 0) return ErrnoError("start " + argv[0], error);

  // The pid cannot be reused before it is reaped, so both of these reach our own child.
  absl::StatusOr<UniqueFd> pidfd = OwnFd(syscall(SYS_pidfd_open, pid, 0), "pidfd_open");
  if (!pidfd.ok()) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    return pidfd.status();
  }
  return Process(pid, *std::move(pidfd));
}

Process::~Process() {
  if (!pidfd_.valid()) return;
  Kill();
  Wait().IgnoreError();  // It fails only if the process is reaped already.
}

void KillProcess(int pidfd) { syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, nullptr, 0); }

void Process::KillGroup() const { killpg(pid_, SIGKILL); }

absl::StatusOr<int> Process::Wait() const {
  siginfo_t info = {};
  RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(waitid(P_PIDFD, pidfd(), &info, WEXITED)), "waitid"));
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

std::vector<char*> ToArgv(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace sandy
