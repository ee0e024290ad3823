// What one microVM is made of.
#pragma once

#include <string>

#include "sandy/internal/vm.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"

namespace sandy {

inline bool IsEmulated(const v1::MicroVmSettings& settings) {
  return settings.accelerator() == v1::MicroVmSettings::TCG;
}

std::string QemuPath(const v1::MicroVmSettings& settings);

// Returns the limits of the native sandbox around QEMU, given those of the jail in the guest.
ResourceLimits LimitsAroundGuest(const ResourceLimits& inside);

// QEMU's command, and a guest whose jail is the one that the native back end would build.
absl::StatusOr<vm::Plan> PlanMicroVm(const Installation& installation,
                                     const v1::MicroVmSettings& settings, const SandboxSpec& spec,
                                     uid_t uid);

}  // namespace sandy
