#include "lib/confine/cgroup_ceiling.h"

#include <gtest/gtest.h>

#include "tests/support/scratch.h"

namespace sandy::cgroup_ceiling_test {
namespace {

TEST(CgroupCeiling, IsTheLowestLimitUpToTheTopOfTheMountInVersion2) {
  const Scratch scratch;
  scratch.Write("memory.max", "1\n");  // Outside the mount.
  scratch.Write("top/memory.max", "4096\n");
  scratch.Write("top/pids.max", "900\n");
  scratch.Write("top/a/memory.max", "8192\n");
  scratch.Write("top/a/pids.max", "300\n");
  scratch.Write("top/a/b/memory.max", "max\n");
  const CgroupCeiling ceiling = FindCeiling({{"", {scratch / "top", scratch / "top/a/b"}}});
  EXPECT_EQ(ceiling.memory_bytes, 4096U);
  EXPECT_EQ(ceiling.pids, 300U);
}

TEST(CgroupCeiling, ComesFromEachControllersOwnHierarchyInVersion1) {
  const Scratch scratch;
  scratch.Write("memory/memory.limit_in_bytes", "4096\n");
  scratch.Write("pids/a/pids.max", "300\n");
  scratch.Write("unified/memory.max", "1\n");
  const CgroupCeiling ceiling = FindCeiling({{"memory", {scratch / "memory", scratch / "memory"}},
                                             {"pids", {scratch / "pids", scratch / "pids/a"}},
                                             {"", {scratch / "unified", scratch / "unified"}}});
  EXPECT_EQ(ceiling.memory_bytes, 4096U);
  EXPECT_EQ(ceiling.pids, 300U);
}

TEST(CgroupCeiling, IsAbsentIfNoCgroupSetsALimit) {
  const Scratch scratch;
  scratch.Write("memory.max", "max\n");
  EXPECT_EQ(FindCeiling({{"", {scratch.path(), scratch.path()}}}).memory_bytes, UINT64_MAX);
  EXPECT_EQ(FindCeiling({}).pids, UINT64_MAX);
}

}  // namespace
}  // namespace sandy::cgroup_ceiling_test
