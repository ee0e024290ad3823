#pragma once

#include <string>

#include "lib/base/status.h"
#include "sandy/internal/docker.pb.h"

namespace sandy::docker {

// Runs the task, and returns the description for its Outcome.
absl::StatusOr<std::string> RunTask(const DockerTask& task);

}  // namespace sandy::docker
