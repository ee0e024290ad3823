// The jails in which the host's pip installs a server's package. Their program is in guest/pypi.
#pragma once

#include <string>

#include "policy/pypi.h"
#include "sandy/v1/policy.pb.h"
#include "sandyd/image/image.h"
#include "sandyd/installation.h"
#include "sandyd/jails/plan.h"
#include "sandyd/runtimes/host_tools.h"

namespace sandy {

// Both jails have the host's programs, and `work` writable at /build.
struct PipJails {
  // Leaves the wheels in `work`. Only this jail has the host's network and root's pip settings.
  absl::StatusOr<JailPlan> PlanDownload(const v1::NetworkSettings& network) const;
  // Makes a virtual environment of those wheels, in out/.
  absl::StatusOr<JailPlan> PlanInstall() const;

  const Installation& installation;
  const Image& image;
  const HostPython& python;
  const policy::PypiPackage& package;
  std::string work;
  uint64_t scratch_bytes;
};

}  // namespace sandy
