#include "client/credentials/mentions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sandy::client::mentions_test {
namespace {

using Names = std::vector<std::string>;

Names Found(const std::string& code, const std::string& language = "shell") {
  v1::StartRunRequest request;
  request.mutable_snippet()->set_language(language);
  request.mutable_snippet()->set_code(code);
  return Mentions(request).Among({"prod", "prod-eu", "my team", "", "prod"}, 10);
}

TEST(Mentions, FindsANameOnlyAsAWholeWord) {
  for (const char* code :
       {"prod", "aws --profile prod s3 ls", "--profile=prod", "AWS_PROFILE='prod' aws",
        "${1:-prod}", "{dev,prod}", "production prod"}) {
    EXPECT_EQ(Found(code), Names{"prod"}) << code;
  }
  EXPECT_EQ(Found("--profile prod-eu"), Names{"prod-eu"});
  EXPECT_EQ(Found("--profile \"my team\""), Names{"my team"});
  for (const char* code : {"", "production", "non-prod", "prod_2", "PROD", "prod-us"}) {
    EXPECT_EQ(Found(code), Names{}) << code;
  }
}

TEST(Mentions, TypeScriptGetsOnlyWhatItIsPassed) { EXPECT_EQ(Found("prod", ""), Names{}); }

}  // namespace
}  // namespace sandy::client::mentions_test
