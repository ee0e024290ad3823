// Pure functions that turn facts about the host into the findings of `sandyctl doctor`.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy::ctl {

struct Finding {
  enum class Level { kOk, kWarning, kFailure, kSkipped };

  std::string check;
  Level level;
  std::string detail;
  std::string fix;  // For a warning or a failure.
};

// Whether the caller could run a script now, and sandyd keep its result.
bool IsReady(const v1::DaemonStatus& status);

// `release` is as `uname -r` prints it. `landlock_version` is negative if there is none.
Finding DiagnoseKernel(absl::string_view release, long landlock_version);

// How runs get their output folder. `obstacle` is why sandyd cannot mount it, or empty.
Finding DiagnoseOutput(absl::string_view obstacle);

// From /sys/fs/cgroup/cgroup.controllers, which only version 2 has, and /proc/self/cgroup.
Finding DiagnoseCgroups(absl::string_view v2_controllers, absl::string_view own_cgroups);

}  // namespace sandy::ctl
