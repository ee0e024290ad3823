#include "policy/fairness.h"

#include <random>

#include <gtest/gtest.h>

namespace sandy::policy::fairness_test {
namespace {

TEST(HostHasRoom, LeavesSomeForANewcomerAtEveryLimit) {
  for (uint64_t limit = 2; limit < 100; ++limit) {
    uint64_t held = 0;
    while (HostHasRoom(held, limit, /*user_holds_little=*/held == 0)) ++held;
    EXPECT_EQ(held, limit * 3 / 4);
    EXPECT_TRUE(HostHasRoom(held, limit, true));
    EXPECT_FALSE(HostHasRoom(limit, limit, true));
  }
}

TEST(RateLimiter, LetsABurstThroughAndThenSpacesEventsOut) {
  RateLimiter pace;
  const absl::Time start = absl::UnixEpoch();
  for (int i = 0; i < 50; ++i) ASSERT_EQ(pace.Take(10, start), absl::ZeroDuration());
  EXPECT_EQ(pace.Delay(10, start), absl::Milliseconds(100));
  EXPECT_EQ(pace.Take(10, start), absl::Milliseconds(100));
  EXPECT_EQ(pace.Take(10, start), absl::Milliseconds(200));
  EXPECT_EQ(pace.Take(10, start + absl::Seconds(1)), absl::ZeroDuration());
}

TEST(RateLimiter, NoStretchOfTimeHoldsMoreThanTheRateAndOneBurst) {
  std::mt19937 random(3);
  RateLimiter pace;
  std::vector<absl::Time> passed;
  for (absl::Time now = absl::UnixEpoch(); passed.size() < 2000;) {
    now += absl::Milliseconds(random() % 300 == 0 ? 60'000 : random() % 20);
    passed.push_back(now += pace.Take(10, now));
  }
  for (size_t first = 0; first < passed.size(); ++first) {
    for (size_t last = first; last < passed.size(); ++last) {
      const int64_t tenths = (passed[last] - passed[first]) / absl::Milliseconds(100);
      ASSERT_LE(last - first + 1, static_cast<size_t>(50 + tenths));
    }
  }
}

TEST(Totals, AUserGetsHalfTheHostOrEnoughForOneRun) {
  const Totals host = HostTotals({}, {20'000, 0, 32'768});
  EXPECT_EQ(host, (Totals{18'000, 0, 16'384}));
  v1::Limits limits;
  limits.set_memory_mb(1024);
  EXPECT_EQ(UserTotals(limits, host), (Totals{9000, 0, 8192}));
  limits.set_memory_mb(12'000);
  limits.set_user_cpu_percent(150);
  limits.set_user_pids(100);
  EXPECT_EQ(UserTotals(limits, host), (Totals{13'024, 150, 100}));
}

}  // namespace
}  // namespace sandy::policy::fairness_test
