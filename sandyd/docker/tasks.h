#pragma once

#include <string>

#include "lib/base/status.h"
#include "sandy/internal/docker.pb.h"

namespace sandy::docker {

// Gives the outcome's description.
absl::StatusOr<std::string> RunTask(const DockerTask& task);

}  // namespace sandy::docker
