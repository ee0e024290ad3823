#pragma once

#include <memory>
#include <string>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Sandboxes that are containers of a Docker engine on this host. This daemon's containers and
// images carry a label derived from `state_folder`.
std::unique_ptr<Backend> MakeDockerBackend(const Installation& installation, Jailer& jailer,
                                           const v1::DockerSettings& settings,
                                           const std::string& state_folder);

}  // namespace sandy
