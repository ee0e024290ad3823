#include "gateway/aws/clock.h"

#include <gtest/gtest.h>

namespace sandy::gateway::clock_test {
namespace {

constexpr absl::Time kNoon = absl::FromUnixSeconds(1'893'499'200);  // 2030-01-01T12:00:00Z.
constexpr HostTime kStart = {.wall = kNoon};

HostTime Later(absl::Duration passed, absl::Duration set_by = {}) {
  return {kStart.wall + passed + set_by, kStart.steady + absl::ToChronoSeconds(passed)};
}

Headers Dated(const std::string& time) { return {{"date", "Tue, 01 Jan 2030 " + time + " GMT"}}; }

TEST(AwsClock, FollowsAwsUntilTheHostsClockIsSet) {
  AwsClock clock;
  EXPECT_EQ(clock.Now(kStart), kNoon);
  clock.Learn(Dated("14:00:00"), kNoon, kStart);
  EXPECT_EQ(clock.Now(Later(absl::Hours(1))), kNoon + absl::Hours(3));
  EXPECT_EQ(clock.Offset(Later(absl::Hours(1), /*set_by=*/absl::Hours(2))), absl::ZeroDuration());

  clock.Learn(Dated("12:00:03"), clock.Now(kStart), kStart);
  EXPECT_EQ(clock.Offset(kStart), absl::ZeroDuration());
}

TEST(AwsClock, KeysExpireByTheEarlierClock) {
  AwsClock clock;
  clock.Learn(Dated("14:00:00"), kNoon, kStart);
  EXPECT_EQ(clock.Earliest(kStart), kNoon);
  clock.Learn(Dated("10:00:00"), kNoon, kStart);
  EXPECT_EQ(clock.Earliest(kStart), kNoon - absl::Hours(2));
}

TEST(AwsClock, IgnoresSlowCachedAndMalformedReplies) {
  AwsClock clock;
  clock.Learn(Dated("12:00:00"), kNoon, Later(absl::Minutes(14)));
  EXPECT_EQ(clock.Offset(kStart), absl::ZeroDuration());
  Headers cached = Dated("10:00:00");
  cached.Add("age", "7200");
  for (const Headers& reply :
       {cached, Dated("99:00:00"), Headers{{"date", "infinite-future"}}, Headers()}) {
    clock.Learn(reply, kNoon, kStart);
    EXPECT_EQ(clock.Offset(kStart), absl::ZeroDuration()) << reply.Get("date");
  }
}

TEST(AwsClock, OnlyAwsOwnNamesAreManagedPrometheus) {
  for (const char* host :
       {"aps-workspaces.eu-west-1.amazonaws.com", "aps-workspaces.eu-west-1.api.aws",
        "vpce-1-a.aps-workspaces.eu-west-1.vpce.amazonaws.com"}) {
    EXPECT_TRUE(IsManagedPrometheus(host, "eu-west-1")) << host;
  }
  for (const char* host :
       {"aps-workspaces.eu-west-1.amazonaws.com.test", "aps-workspaces.s3.amazonaws.com",
        "a.execute-api.eu-west-1.amazonaws.com", "prometheus.test"}) {
    EXPECT_FALSE(IsManagedPrometheus(host, "eu-west-1")) << host;
  }
}

}  // namespace
}  // namespace sandy::gateway::clock_test
