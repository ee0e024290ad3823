// The short-lived children in which sandy-spawn takes steps that cannot be undone.
#pragma once

#include <cstdint>
#include <functional>

#include "lib/base/channel.h"
#include "lib/base/process.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Between the fork and the exec, a jail's descriptors are laid out below this one.
inline constexpr int kLowestLinkFd = 16;

// Has the kernel kill this process when sandy-spawn dies. A change of uid clears the setting, so
// call this again afterwards. `link` is the child's end of a socket whose other end only
// sandy-spawn holds.
absl::Status DieWithParent(int link);

// What a child does. It may give a descriptor to its parent, or exec, which counts as success.
using ChildTask = std::function<absl::StatusOr<UniqueFd>(int link)>;

struct Child {
  Process process;
  UniqueFd result;
};

// Forks into the namespaces of `clone_flags`, and waits for the task's result. A child that did not
// exec then sleeps until its Process is destroyed.
absl::StatusOr<Child> RunChild(uint64_t clone_flags, const ChildTask& task);

// Waits for a process to report on `link`, or to exec, which closes it. Gives any descriptor it
// sent.
absl::StatusOr<UniqueFd> AwaitReport(const Channel& link);

// An empty report for OK, and otherwise a failure.
jail::Report ToReport(const absl::Status& status);

}  // namespace sandy::spawn
