#include "lib/confine/cgroup_mounts.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace sandy {

std::map<std::string, Hierarchy> FindHierarchies(absl::string_view mountinfo,
                                                 absl::string_view own_cgroups) {
  // "4:cpu,cpuacct:/a/b", or "0::/a/b" for v2.
  std::map<std::string, absl::string_view> own_paths;
  for (const absl::string_view line : absl::StrSplit(own_cgroups, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (const absl::string_view controller : absl::StrSplit(fields[1], ',')) {
      own_paths[std::string(controller)] = fields[2];
    }
  }

  // "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS"
  std::map<std::string, Hierarchy> found;
  for (const absl::string_view line : absl::StrSplit(mountinfo, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    if (dash[1] != "cgroup" && dash[1] != "cgroup2") continue;
    const absl::string_view root = absl::StripSuffix(fields[3], "/");
    for (const absl::string_view name : absl::StrSplit(dash[1] == "cgroup" ? dash[3] : "", ',')) {
      const auto own = own_paths.find(std::string(name));
      if (own == own_paths.end()) continue;
      // In a container, the mount may show only a subtree.
      absl::string_view below = absl::StripSuffix(own->second, "/");
      if (!absl::ConsumePrefix(&below, root) || !(below.empty() || below[0] == '/')) continue;
      found.try_emplace(own->first,
                        Hierarchy{std::string(fields[4]), absl::StrCat(fields[4], below)});
    }
  }
  return found;
}

}  // namespace sandy
