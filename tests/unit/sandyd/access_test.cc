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

constexpr const char* kHeldCluster =
    "kubernetes { server: 'https://k.test' tls_server_names: 'other.test' proxy: 'http://p.test:1' "
    "credentials { name: 'prod' service_account: '/pod' } }";

TEST(RunAccess, NothingOfTheUsersGoesWithTheGrantsClusterCredentials) {
  const std::string own =
      "context: 'prod' server: 'https://k.test' ca_pem: 'MINE' tls_server_name: 'other.test' "
      "proxy_url: 'http://p.test:1' on_demand: true credentials { token: 'MINE' }";
  const RunAccess held = Parse("kubernetes { from_grant: true " + own + " }", kHeldCluster).value();
  gateway::Kubernetes target = held.clusters.contexts.at(0).target;
  target.clear_context();
  target.clear_placeholder_token();
  EXPECT_EQ(target.SerializeAsString(), "");
  EXPECT_TRUE(held.ClientSources().empty());

  const RunAccess mine = Parse("kubernetes { " + own + " }", kHeldCluster).value();
  EXPECT_FALSE(mine.clusters.contexts.at(0).is_held_by_operator);
  EXPECT_EQ(mine.clusters.contexts.at(0).target.ca_pem(), "MINE");
  EXPECT_EQ(mine.ClientSources().size(), 1U);
}

TEST(RunAccess, OnlyARunThatBringsNoClusterGetsTheGrantsFirst) {
  const auto gets_it = [](const std::string& request) {
    const ClusterAccess clusters = Parse(request, kHeldCluster).value().clusters;
    const ClusterAccess::Context* const current = clusters.Find(clusters.current);
    return current != nullptr && current->is_held_by_operator;
  };
  EXPECT_TRUE(gets_it(""));
  EXPECT_TRUE(gets_it("kubernetes { context: 'prod' choice: MENTIONED from_grant: true }"));
  EXPECT_FALSE(
      gets_it("kubernetes { context: 'prod' choice: MENTIONED server: 'https://k.test' }"));
  EXPECT_FALSE(gets_it("kubernetes { context: 'dev' choice: CURRENT server: 'https://dev.test' }"));
  EXPECT_TRUE(absl::IsNotFound(
      Parse("kubernetes { context: 'dev' from_grant: true }", kHeldCluster).status()));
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
