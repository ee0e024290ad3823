#pragma once

#include <map>
#include <string>

#include "lib/base/status.h"

namespace sandy {

// One cgroup hierarchy, as paths in the file system.
struct Hierarchy {
  std::string top;  // The mount point.
  std::string own;  // This process's cgroup.
};

// Finds the mounted hierarchies from the text of /proc/self/mountinfo and /proc/self/cgroup. The
// keys are the names of v1 controllers, and "" for the v2 hierarchy.
std::map<std::string, Hierarchy> FindHierarchies(absl::string_view mountinfo,
                                                 absl::string_view own_cgroups);

}  // namespace sandy
