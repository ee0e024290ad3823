#include <gtest/gtest.h>

#include "lib/confine/cgroup_mounts.h"
#include "sandyd/jails/uid_pool.h"

namespace sandy::jails_test {
namespace {

TEST(FindHierarchies, ReadsVersion2) {
  auto found = FindHierarchies(
      "25 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
      "33 24 0:28 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n",
      "0::/system.slice/sandyd.service\n");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[""].top, "/sys/fs/cgroup");
  EXPECT_EQ(found[""].own, "/sys/fs/cgroup/system.slice/sandyd.service");
}

TEST(FindHierarchies, ReadsVersion1WithJoinedControllersAndAContainersSubtree) {
  auto found = FindHierarchies(
      "40 30 0:30 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
      "41 30 0:31 /box/a /other rw - cgroup cgroup rw,memory\n"
      "42 30 0:31 /box/ab /cg/memory rw - cgroup cgroup rw,memory\n",
      "4:cpu,cpuacct:/\n3:memory:/box/ab/job\n2:pids:/\n0::/\n");
  EXPECT_EQ(found["cpu"].own, "/cg/cpu,cpuacct");
  EXPECT_EQ(found["memory"].own, "/cg/memory/job");
  EXPECT_FALSE(found.contains("pids"));
  EXPECT_FALSE(found.contains(""));
}

TEST(UidPool, TwoPoolsShareNoUidAndEachRefusesWhenEmpty) {
  const auto one = UidPool::Reserve().value();
  const auto other = UidPool::Reserve().value();
  std::vector<UidPool::Lease> leases;
  std::set<uid_t> uids;
  for (UidPool* pool : {one.get(), other.get()}) {
    for (auto lease = pool->Acquire(); lease.ok(); lease = pool->Acquire()) {
      ASSERT_TRUE(UidPool::IsReserved(**lease));
      ASSERT_TRUE(uids.insert(**lease).second);
      leases.push_back(*lease);
    }
  }
  EXPECT_EQ(uids.size(), 2 * 4096U);
  const uid_t freed = *leases[5];
  leases[5].reset();
  EXPECT_EQ(*one->Acquire().value(), freed);
}

}  // namespace
}  // namespace sandy::jails_test
