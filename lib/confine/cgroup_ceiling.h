#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/confine/cgroup_mounts.h"

namespace sandy {

// The most that a process's cgroup, and those above it, let it and its descendants use.
struct CgroupCeiling {
  uint64_t memory_bytes = UINT64_MAX;
  uint64_t pids = UINT64_MAX;
};

// `hierarchies` is from FindHierarchies. A container sees no cgroup above its own, so a limit that
// is set only there is missed.
CgroupCeiling FindCeiling(const std::map<std::string, Hierarchy>& hierarchies);

}  // namespace sandy
