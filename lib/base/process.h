#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

void KillProcess(int pidfd);

// A child process, held by pidfd so that a signal can never reach another process that reuses its
// pid. The destructor kills and reaps it.
class Process {
 public:
  // Runs argv[0] in a new session with default signal handling. `fds` become its descriptors 0, 1,
  // 2 and so on, and it gets no others. No code of ours runs between the fork and the exec.
  static absl::StatusOr<Process> Spawn(const std::vector<std::string>& argv,
                                       const std::vector<std::string>& env,
                                       const std::vector<int>& fds);

  Process(pid_t pid, UniqueFd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  Process(Process&&) = default;
  Process& operator=(Process&&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  // Readable once the process has ended.
  int pidfd() const { return pidfd_.get(); }

  void Kill() const { KillProcess(pidfd()); }
  // Kills the whole process group. Only for a process from Spawn, which leads its own group, and
  // only before Wait, because the group's id can be reused once the process is reaped.
  void KillGroup() const;

  // Reaps the process. Gives its exit code, or 128 plus the signal that ended it.
  absl::StatusOr<int> Wait() const;

 private:
  pid_t pid_;
  UniqueFd pidfd_;
};

// A null-terminated array that points into `strings`, for the exec family.
std::vector<char*> ToArgv(const std::vector<std::string>& strings);

}  // namespace sandy
