#include "lib/confine/cgroup_ceiling.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {
namespace {

// A cgroup that sets no limit lacks the file, or has "max" in it.
uint64_t LowestLimit(const Hierarchy& hierarchy, const char* file) {
  uint64_t lowest = UINT64_MAX;
  for (std::string folder = hierarchy.own;; folder = DirName(folder)) {
    const std::string text = ReadFile(folder + "/" + file, 1 * kKiB).value_or("");
    if (uint64_t limit = 0; absl::SimpleAtoi(text, &limit)) lowest = std::min(lowest, limit);
    if (folder.size() <= hierarchy.top.size()) return lowest;
  }
}

}  // namespace

CgroupCeiling FindCeiling(const std::map<std::string, Hierarchy>& hierarchies) {
  const auto lowest = [&](const char* controller, const char* v1_file, const char* v2_file) {
    const bool is_v1 = hierarchies.contains(controller);
    const auto found = hierarchies.find(is_v1 ? controller : "");
    if (found == hierarchies.end()) return UINT64_MAX;
    return LowestLimit(found->second, is_v1 ? v1_file : v2_file);
  };
  return {.memory_bytes = lowest("memory", "memory.limit_in_bytes", "memory.max"),
          .pids = lowest("pids", "pids.max", "pids.max")};
}

}  // namespace sandy
