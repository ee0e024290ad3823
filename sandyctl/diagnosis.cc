#include "sandyctl/diagnosis.h"

#include <algorithm>
#include <set>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "proto/damage.h"

namespace sandy::ctl {

namespace {
using Level = Finding::Level;
}  // namespace

bool IsReady(const v1::DaemonStatus& status) {
  return status.image().usable() && std::ranges::none_of(status.state_problems(), NeedsRepair) &&
         std::ranges::any_of(status.backends(), [](const v1::BackendStatus& backend) {
           return backend.granted() && backend.usable();
         });
}

Finding DiagnoseKernel(absl::string_view release, long landlock_version) {
  const std::vector<std::string> parts = absl::StrSplit(release, absl::ByAnyChar(".-+"));
  const std::string detail = absl::StrCat("Linux ", release);
  std::pair<int, int> version;
  if (parts.size() < 2 || !absl::SimpleAtoi(parts[0], &version.first) ||
      !absl::SimpleAtoi(parts[1], &version.second) || version < std::pair(5, 12)) {
    return {"kernel", Level::kFailure, detail + " lacks the mount calls that build a sandbox",
            "Boot Linux 5.12 or later."};
  }
  if (landlock_version < 1) {
    return {"kernel", Level::kWarning,
            detail + " has no Landlock; sandboxes work, with one layer of file rules and not two",
            "Boot a kernel that has it, with `landlock` in its lsm= list."};
  }
  if (landlock_version == 1) {
    return {"kernel", Level::kWarning,
            detail + " has the first Landlock, under which a rename between folders fails with " +
                "EXDEV; `mv` and Python's shutil.move still work",
            "Boot Linux 5.19 or later."};
  }
  return {"kernel", Level::kOk, detail};
}

Finding DiagnoseOutput(absl::string_view obstacle) {
  if (obstacle.empty()) return {"output", Level::kOk, "mounted, with an id mapping"};
  return {"output", Level::kOk, absl::StrCat("copied: ", obstacle)};
}

Finding DiagnoseCgroups(absl::string_view v2_controllers, absl::string_view own_cgroups) {
  std::set<std::string> v1;
  for (const absl::string_view line : absl::StrSplit(own_cgroups, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, ':');
    if (fields.size() > 2) v1.merge(std::set<std::string>(absl::StrSplit(fields[1], ',')));
  }
  const bool is_v1 = v1.contains("memory") || v1.contains("cpu") || v1.contains("pids");
  const std::set<std::string> present =
      is_v1 ? v1 : std::set<std::string>(absl::StrSplit(v2_controllers, absl::ByAnyChar(" \n")));
  std::vector<std::string> missing;
  for (const char* needed : {"memory", "cpu", "pids"}) {
    if (!present.contains(needed)) missing.emplace_back(needed);
  }
  const std::string version = is_v1 ? "version 1" : "version 2";
  if (missing.empty()) return {"cgroups", Level::kOk, version + ", with memory, cpu and pids"};
  return {"cgroups", Level::kFailure,
          absl::StrCat(version, " lacks ", absl::StrJoin(missing, ", ")),
          "Remove any cgroup_disable= from the kernel's command line. In a container, have these "
          "controllers delegated to it."};
}

}  // namespace sandy::ctl
