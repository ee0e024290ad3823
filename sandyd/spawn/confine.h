#pragma once

#include <vector>

#include "lib/base/process.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Starts the spec's program as pid 1 of a new jail. If any step fails, the program never runs.
absl::StatusOr<Process> StartConfined(const jail::JailSpec& spec, const std::vector<UniqueFd>& fds);

}  // namespace sandy::spawn
