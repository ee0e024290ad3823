#pragma once

#include <vector>

#include "lib/base/process.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Starts the spec's program as pid 1 of a new jail. If any step fails, the program never runs.
absl::StatusOr<Process> StartConfined(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds);

absl::Status CheckSpec(const jail::JailSpec& spec, size_t fd_count);

// The last steps, for a process that is in its jail and has no privilege: resource limits,
// descriptors, Landlock and seccomp. Returns only on failure.
absl::Status SealAndExecute(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds);

}  // namespace sandy::spawn
