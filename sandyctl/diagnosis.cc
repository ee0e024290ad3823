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
  return status.image().state() == v1::Image::READY &&
         std::ranges::none_of(status.state_problems(), NeedsRepair) &&
         std::ranges::any_of(status.backends(), [](const v1::BackendStatus& backend) {
           return backend.granted() && backend.usable();
         });
}

Finding DiagnoseKernel(absl::string_view release) {
  const std::vector<std::string> parts = absl::StrSplit(release, absl::ByAnyChar(".-+"));
  const std::string detail = absl::StrCat("Linux ", release);
  std::pair<int, int> version;
  if (parts.size() < 2 || !absl::SimpleAtoi(parts[0], &version.first) ||
      !absl::SimpleAtoi(parts[1], &version.second) || version < std::pair(5, 12)) {
    return {"kernel", Level::kFailure, detail + " cannot make id-mapped mounts",
            "Boot Linux 5.12 or later."};
  }
  if (version >= std::pair(5, 13)) return {"kernel", Level::kOk, detail};
  return {"kernel", Level::kWarning, detail + " has no Landlock, which doubles the file rules",
          "Boot Linux 5.13 or later."};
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
