// A sandbox that is a jail running sandy-init. Every back end uses one: directly, inside a
// container, or around QEMU.
#pragma once

#include <functional>
#include <memory>

#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

using JailStarter = std::function<absl::StatusOr<std::unique_ptr<Jail>>(JailPlan plan)>;

// Adds sandy-init's descriptors to `plan`, has it started, and launches `launch` in it. The program
// also gets `extra_fds`.
absl::StatusOr<std::unique_ptr<Sandbox>> LaunchSandbox(const SandboxSpec& spec, JailPlan plan,
                                                       const JailStarter& start,
                                                       const guest::Launch& launch,
                                                       const std::vector<int>& extra_fds = {});

jail::UserFolder DescribeOutput(const UserFolder& output);

}  // namespace sandy
