#include "policy/masking.h"

#include <gtest/gtest.h>

namespace sandy::policy::masking_test {
namespace {

bool Unmasks(const char* pattern, const char* action) {
  v1::Grant grant;
  grant.mutable_masking()->add_unmasked_actions(pattern);
  return IsUnmasked(grant, action);
}

TEST(IsUnmasked, MatchesEachKindOfAction) {
  EXPECT_TRUE(Unmasks("s3:get*", "s3:GetObject"));
  EXPECT_TRUE(Unmasks("get pods*", "get pods/log"));
  EXPECT_TRUE(Unmasks("GET *.docs.test:443/*", "GET a.docs.test:443/b/c"));
  EXPECT_TRUE(Unmasks("tool read_*", "tool read_file"));
  EXPECT_FALSE(Unmasks("get configmaps", "list configmaps"));
}

TEST(IsUnmasked, NoPathCanPassForAnotherActionOrHost) {
  EXPECT_FALSE(Unmasks("*:Get*", "GET other.test:443/s3:GetObject"));
  EXPECT_FALSE(Unmasks("GET *.docs.test:443/*", "GET other.test:443/x;.docs.test:443/"));
  EXPECT_FALSE(Unmasks("* *configmaps", "GET other.test:443/configmaps"));
}

}  // namespace
}  // namespace sandy::policy::masking_test
