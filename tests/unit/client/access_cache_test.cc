#include "client/credentials/access_cache.h"

#include <set>

#include <gtest/gtest.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy::client::access_cache_test {
namespace {

TEST(AccessCache, KeepsBrieflyAndOnlyWhatHasLongToLive) {
  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  AccessCache cache([&now] { return now; });
  v1::AwsCredentials keys;
  keys.set_access_key_id("KEY");
  cache.Keep("hour", keys, absl::ToUnixMillis(now + absl::Hours(1)));
  cache.Keep("short", keys, absl::ToUnixMillis(now + absl::Minutes(7)));
  cache.Keep("due", keys, absl::ToUnixMillis(now + absl::Minutes(5)));
  cache.Keep("unstated", keys, 0);

  v1::AwsCredentials found;
  EXPECT_FALSE(cache.Find("due", found));
  EXPECT_FALSE(cache.Find("unstated", found));
  EXPECT_TRUE(cache.Find("short", found));
  EXPECT_EQ(found.access_key_id(), "KEY");
  now += absl::Minutes(2);
  EXPECT_FALSE(cache.Find("short", found));
  EXPECT_TRUE(cache.Find("hour", found));
  now += absl::Minutes(3);
  EXPECT_FALSE(cache.Find("hour", found));
}

TEST(AccessCache, KeysFollowTheSettings) {
  AwsConfig config;
  config.profiles["role"].config["source_profile"] = "base";
  config.profiles["base"].credentials["aws_access_key_id"] = "ONE";
  std::set<std::string> keys = {CacheKey("role", config), CacheKey("role", config),
                                CacheKey("base", config)};
  config.profiles["base"].credentials["aws_access_key_id"] = "TWO";
  keys.insert(CacheKey("role", config));
  EXPECT_EQ(keys.size(), 3);

  KubeContext context = {.user = {.plugin = KubePlugin{.argv = {"get", "a b"}}}};
  keys = {CacheKey(context), CacheKey(context)};
  context.user.plugin->argv = {"get", "a", "b"};
  keys.insert(CacheKey(context));
  context.user.plugin->environment["AWS_PROFILE"] = "prod";
  keys.insert(CacheKey(context));
  context.cluster.server = "https://other";
  keys.insert(CacheKey(context));
  EXPECT_EQ(keys.size(), 4);
}

}  // namespace
}  // namespace sandy::client::access_cache_test
