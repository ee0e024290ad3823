// The kernel that microVMs boot.
#pragma once

#include <string>

#include "sandy/v1/policy.pb.h"
#include "sandyd/installation.h"

namespace sandy {

struct GuestKernel {
  std::string path;
  std::string modules;  // A folder that depmod has indexed, or empty if the drivers are built in.
};

// Returns the kernel that the policy names, or else the one installed with Sandy, or else the
// host's newest. Fails if its modules show that it lacks a driver that the guest needs.
absl::StatusOr<GuestKernel> FindGuestKernel(const v1::MicroVmSettings& settings,
                                            const Installation& installation);

}  // namespace sandy
