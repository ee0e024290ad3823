#include "sandyd/runs/access.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "sandyd/runs/credentials.h"
#include "sandyd/runs/home_files.h"

namespace sandy::access_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

template <typename Proto>
Proto FromText(const std::string& text) {
  Proto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto));
  return proto;
}

absl::StatusOr<RunAccess> Parse(const std::string& request, const std::string& grant = "aws {}") {
  return RunAccess::Parse(FromText<v1::StartRunRequest>(request), FromText<v1::Grant>(grant));
}

std::string Profile(const std::string& name, const std::string& region) {
  return "profiles { name: '" + name + "' region: '" + region +
         "' credentials { access_key_id: 'REALID' secret_access_key: 'REALSECRET' } }";
}

guest::Job JobOf(const RunAccess& access) {
  guest::Job job;
  AddClientConfig(access, job);
  return job;
}

TEST(RunAccess, TheSandboxGetsPlaceholdersAndEachProfilesRegion) {
  const std::string request =
      Profile("a", "eu-west-1") + Profile("b", "us-east-1") +
      "kubernetes { context: 'c' server: 'https://k.test' credentials { token: 'REALTOKEN' } }";
  const std::string grant = "aws {} kubernetes { server: 'https://k.test' }";
  const guest::Job job = JobOf(Parse(request, grant).value());
  EXPECT_THAT(job.SerializeAsString(), Not(HasSubstr("REAL")));
  EXPECT_THAT(job.home_files(), Contains(".aws/config=[default]\nregion = eu-west-1\n[profile a]\n"
                                         "region = eu-west-1\n[profile b]\nregion = us-east-1\n"));
  EXPECT_THAT(job.env(), Not(Contains(HasSubstr("AWS_REGION"))));
  EXPECT_THAT(JobOf(Parse(request + "region: 'sa-east-1'", grant).value()).env(),
              Contains("AWS_REGION=sa-east-1"));
}

TEST(RunAccess, RefusesProfilesThatWouldBeAmbiguousOrBreakTheConfig) {
  for (const std::string& request :
       {Profile("a]\\n[b", ""), Profile("a", "x\\ny"), Profile("a", "") + Profile("a", ""),
        Profile("a", "") + Profile("", ""), Profile("a #b", ""), Profile("a\u00a0;b", ""),
        Profile("a ", "")}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Parse(request).status())) << request;
  }
  EXPECT_TRUE(absl::IsPermissionDenied(Parse(Profile("a", ""), "").status()));
}

TEST(RunAccess, AnotherTlsNameNeedsTheGrant) {
  const std::string request =
      "kubernetes { context: 'c' server: 'https://dev.test' tls_server_name: 'prod.test' }";
  EXPECT_THAT(Message(Parse(request, "kubernetes { server: 'https://dev.test' }").status()),
              HasSubstr("tls_server_names: \"prod.test\""));
  EXPECT_TRUE(
      Parse(request, "kubernetes { server: 'https://dev.test' tls_server_names: 'prod.test' }")
          .ok());
}

TEST(RunAccess, OnlyAServerThatTheGrantSpellsOutMayHaveAnyAddress) {
  const auto any_address = [](const std::string& listed) {
    return Parse("kubernetes { context: 'c' server: 'https://a.test' }",
                 "kubernetes { server: '" + listed + "' }")
        .value()
        .clusters.contexts.at(0)
        .target.server()
        .any_address();
  };
  EXPECT_TRUE(any_address("https://a.test"));
  EXPECT_FALSE(any_address("https://*.test"));
}

TEST(ToIdentity, TheAccountInTheKeyOutranksTheStatedOne) {
  const auto account = [](const std::string& key) {
    const auto credentials = FromText<v1::AwsCredentials>(
        "secret_access_key: 's' account_id: '999999999999' access_key_id: '" + key + "'");
    return ToIdentity("", credentials).value().account_id();
  };
  EXPECT_EQ(account("ASIARZPUZDIKAAAAAAAA"), "123456789012");
  EXPECT_EQ(account("AKIAIAAAAAAAAAAAAAAA"), "999999999999");
}

}  // namespace
}  // namespace sandy::access_test
