// The kernel that microVMs boot, and the initrd that goes with it.
#pragma once

#include <string>
#include <vector>

#include "sandy/v1/policy.pb.h"
#include "sandyd/installation.h"

namespace sandy {

struct GuestKernel {
  std::string path;
  std::string modules;  // A folder with modules.dep, or empty if the drivers are built in.
};

// Returns the kernel that the policy names, or else the one installed with Sandy, or else the
// host's newest.
absl::StatusOr<GuestKernel> FindGuestKernel(const v1::MicroVmSettings& settings,
                                            const Installation& installation);

// Given the text of modules.dep, returns the files that a guest must load, in order. A driver that
// is not listed is assumed to be built in.
std::vector<std::string> NeededModules(absl::string_view dependencies);

// A cpio archive of sandy-agent and those modules.
absl::StatusOr<std::string> MakeInitrd(const GuestKernel& kernel, const std::string& agent);

}  // namespace sandy
