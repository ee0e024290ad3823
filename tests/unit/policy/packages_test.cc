#include "policy/packages.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sandy::policy::packages_test {
namespace {

TEST(Packages, APinIsANameAndAnExactVersion) {
  EXPECT_EQ(PinnedPackageName("lodash@4.17.21"), "lodash");
  EXPECT_EQ(PinnedPackageName("@types/d3-array@3.0.0-rc.1"), "@types/d3-array");
  for (const char* text :
       {"lodash", "lodash@", "lodash@4", "lodash@^4.17.21", "lodash@latest", "lodash@4.x.0",
        "@1.0.0", "--registry@1.0.0", "../up@1.0.0", "@scope/../up@1.0.0", "user/repo@1.0.0",
        "a@npm:b@1.0.0", "https://host.test/a@1.0.0", "a b@1.0.0", "a@1.0.0-", "a@1.0.0\n"}) {
    EXPECT_EQ(PinnedPackageName(text), "") << text;
  }
}

TEST(Packages, AGrantWithLibrariesAllowsOnlyThose) {
  v1::Grant grant;
  EXPECT_TRUE(DecideLibrary(grant, "arquero").allowed);
  grant.add_libraries("yaml");
  grant.add_libraries("@aws-sdk/client-*");
  for (const char* name : {"yaml", "@aws-sdk/client-s3", "sandy"}) {
    EXPECT_TRUE(DecideLibrary(grant, name).allowed) << name;
  }
  for (const char* name : {"yaml2", "@aws-sdk/core", "arquero"}) {
    EXPECT_FALSE(DecideLibrary(grant, name).allowed) << name;
  }
  EXPECT_THAT(DecideLibrary(grant, "arquero").reason, testing::HasSubstr("libraries: \"arquero\""));
}

}  // namespace
}  // namespace sandy::policy::packages_test
