#include "sandyd/pool/budget.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace sandy::budget_test {
namespace {

constexpr absl::Time kNow = absl::FromUnixSeconds(1000);
using Kind = BudgetStep::Kind;

PoolUsage User(uid_t uid, int idle_seconds, uint64_t bytes, uint64_t wanted = 0) {
  return {uid, kNow - absl::Seconds(idle_seconds), bytes, /*limit=*/500, wanted};
}

TEST(WarmBudget, AUserOverTheirLimitShrinksBeforeAnIdlerOne) {
  EXPECT_EQ(NextStep({User(1, 99, 400), User(2, 0, 501)}, 600, kNow),
            (BudgetStep{Kind::kShrink, 2}));
}

TEST(WarmBudget, OverTheHostsLimitTheIdlestWhoHoldsAnythingShrinks) {
  EXPECT_EQ(NextStep({User(1, 0, 400), User(2, 5, 400), User(3, 9, 0)}, 799, kNow),
            (BudgetStep{Kind::kShrink, 2}));
}

TEST(WarmBudget, WhoeverRanLastGrowsFirstIfItFits) {
  EXPECT_EQ(NextStep({User(1, 5, 0, 100), User(2, 1, 400, 100)}, 1000, kNow),
            (BudgetStep{Kind::kGrow, 2}));
  EXPECT_EQ(NextStep({User(1, 5, 0, 100), User(2, 1, 401, 100)}, 1000, kNow),
            (BudgetStep{Kind::kGrow, 1}));
}

TEST(WarmBudget, OnlyTheLongIdleGiveWayToAnothersGrowth) {
  EXPECT_EQ(NextStep({User(1, 29, 400), User(2, 0, 100, 100)}, 550, kNow), std::nullopt);
  EXPECT_EQ(NextStep({User(1, 30, 400), User(2, 0, 100, 100)}, 550, kNow),
            (BudgetStep{Kind::kShrink, 1}));
  EXPECT_EQ(NextStep({User(1, 30, 400), User(2, 0, 0, 450)}, 420, kNow), std::nullopt)
      << "it could never fit";
}

TEST(WarmBudget, StepsAlwaysComeToRestWithinEveryLimit) {
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t host_limit = random() % 2000;
    std::vector<PoolUsage> users;
    for (uid_t uid = 0, count = 1 + random() % 6; uid < count; ++uid) {
      users.push_back(User(uid, static_cast<int>(random() % 60), random() % 700, random() % 200));
    }
    int steps = 0;
    while (const std::optional<BudgetStep> step = NextStep(users, host_limit, kNow)) {
      ASSERT_LT(++steps, 200);
      PoolUsage& user = users.at(step->uid);
      if (step->kind == Kind::kGrow) {
        ASSERT_GT(user.wanted_bytes, 0U);
        user.bytes += user.wanted_bytes;
      } else {
        ASSERT_GT(user.bytes, 0U);
        user.bytes -= std::min<uint64_t>(user.bytes, 100);
      }
      user.wanted_bytes = 0;
    }
    uint64_t total = 0;
    for (const PoolUsage& user : users) {
      ASSERT_LE(user.bytes, user.limit);
      total += user.bytes;
    }
    ASSERT_LE(total, host_limit);
  }
}

}  // namespace
}  // namespace sandy::budget_test
