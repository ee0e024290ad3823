// All that the engine is told about a jail. It gets no path of the host, no variable and no secret.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "lib/confine/cgroup.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::docker {

inline constexpr const char* kOwnerLabel = "sandy.owner";

ResourceLimits LimitsOf(const jail::JailSpec& spec);

// The body of a request to create the container. sandy-entry will listen at `token`.
nlohmann::json ContainerSpec(const jail::JailSpec& spec, const std::string& token);

}  // namespace sandy::docker
