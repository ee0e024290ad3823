#include "sandyd/runs/aws_usage.h"

#include <gtest/gtest.h>

namespace sandy::aws_usage_test {
namespace {

absl::Time Minute(double minutes) { return absl::UnixEpoch() + absl::Minutes(minutes); }

TEST(AwsUsage, ACallCountsForAnHourAndForItsOwnUser) {
  AwsUsage usage;
  const std::vector<policy::AwsCap> two = {{{"ce:*"}, 2}};
  EXPECT_FALSE(usage.Take(1, two, Minute(0.5)));
  EXPECT_FALSE(usage.Take(1, two, Minute(29.5)));
  EXPECT_EQ(usage.Take(1, two, Minute(60.4)).value().next, Minute(61));
  EXPECT_FALSE(usage.Take(2, two, Minute(60.4)));
  EXPECT_FALSE(usage.Take(1, two, Minute(61)));
  EXPECT_EQ(usage.Take(1, two, Minute(61)).value().next, Minute(90));
}

TEST(AwsUsage, ACallThatIsGivenBackMakesRoomForOne) {
  AwsUsage usage;
  const std::vector<policy::AwsCap> one = {{{"sandy:CheckBucketOwner"}, 1}};
  usage.GiveBack(1, one);
  EXPECT_FALSE(usage.Take(1, one, Minute(1)));
  usage.GiveBack(1, one);
  EXPECT_FALSE(usage.Take(1, one, Minute(2)));
  EXPECT_TRUE(usage.Take(1, one, Minute(3)));
}

TEST(AwsUsage, AChangedCapKeepsItsCount) {
  AwsUsage usage;
  for (const int minute : {1, 2, 3}) EXPECT_FALSE(usage.Take(1, {{{"ce:*"}, 3}}, Minute(minute)));
  EXPECT_EQ(usage.Take(1, {{{"ce:*"}, 1}}, Minute(4)).value().next, Minute(63));
  EXPECT_FALSE(usage.Take(1, {{{"ce:*"}, 4}}, Minute(4)));
  EXPECT_TRUE(usage.Take(1, {{{"ce:*"}, 4}}, Minute(4)));
}

TEST(AwsUsage, ARefusedCallCountsAgainstNoCap) {
  AwsUsage usage;
  const policy::AwsCap one = {{"a:*"}, 1};
  EXPECT_EQ(usage.Take(1, {one, {{"b:*"}, 0}}, Minute(1)).value().cap.Name(), "b:*");
  EXPECT_FALSE(usage.Take(1, {one}, Minute(1)));
}

TEST(AwsUsage, AQueryBelongsToOneUserAndService) {
  AwsUsage usage;
  usage.AddQuery(1, "logs", "q");
  EXPECT_TRUE(usage.HasQuery(1, "logs", "q"));
  EXPECT_FALSE(usage.HasQuery(2, "logs", "q"));
  EXPECT_FALSE(usage.HasQuery(1, "xray", "q"));
  for (size_t i = 0; i < AwsUsage::kMaxQueriesPerUser; ++i) {
    usage.AddQuery(1, "logs", std::to_string(i));
  }
  EXPECT_FALSE(usage.HasQuery(1, "logs", "q"));
  EXPECT_TRUE(usage.HasQuery(1, "logs", "0"));
}

}  // namespace
}  // namespace sandy::aws_usage_test
