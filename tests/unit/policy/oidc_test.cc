#include "policy/oidc.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/approvers.h"
#include "policy/grant_snapshot.h"
#include "policy/parse.h"

namespace sandy::policy {
namespace {

constexpr const char* kIssuer = "https://login.example.com";

std::string OidcBlock(const std::string& more = "") {
  return absl::StrCat("oidc { issuer: '", kIssuer, "' audience: 'sandy' front_user: '900' ", more,
                      " }\n");
}

Policy WithOidc(const std::string& rest, const std::string& more = "") {
  PolicyParser parser;
  EXPECT_EQ(parser.Add("policy", OidcBlock(more) + rest), absl::OkStatus());
  return std::move(parser).Finish();
}

Caller RemoteCaller(const std::string& subject, std::set<std::string> groups = {},
                    const std::string& issuer = kIssuer) {
  return Caller::Remote(kFirstRemoteUid, "oidc:" + subject, {issuer, subject, std::move(groups)});
}

std::string GrantNameFor(const Policy& policy, const Caller& caller) {
  const v1::Grant* const grant = policy.GrantFor(caller);
  return grant == nullptr ? "none" : grant->name();
}

TEST(OidcPolicy, ARemoteUserGetsTheFirstGrantThatNamesTheirSubjectOrGroup) {
  const Policy policy = WithOidc(R"(
      grant { name: "local" users: "unresolved" groups: "unresolved" }
      grant { name: "one" oidc_subjects: "ada" }
      grant { name: "team" oidc_groups: "sre" })");
  EXPECT_EQ(GrantNameFor(policy, RemoteCaller("ada", {"sre"})), "one");
  EXPECT_EQ(GrantNameFor(policy, RemoteCaller("bo", {"sales", "sre"})), "team");
  EXPECT_EQ(GrantNameFor(policy, RemoteCaller("Ada", {"SRE", "ada"})), "none");
  EXPECT_EQ(GrantNameFor(policy, RemoteCaller("sre")), "none");
  EXPECT_EQ(GrantNameFor(policy, RemoteCaller("ada", {"sre"}, "https://other.example")), "none");
}

TEST(OidcPolicy, LocalNamesGiveARemoteUserNoRoleAndRemoteNamesGiveALocalUserNone) {
  const std::string id = absl::StrCat("'", kFirstRemoteUid, "'");
  const Policy policy = WithOidc(absl::StrCat(
      "operators: ", id, " auditors: ", id, " metrics { readers: ", id, " }",
      "grant { name: 'local' users: ", id, " groups: ", id, " approvers { users: ", id,
      " groups: ", id, " } } grant { name: 'remote' oidc_subjects: '1000' oidc_groups: '1000' ",
      "approvers { oidc_subjects: '1000' oidc_groups: 'leads' } }"));
  for (const Caller& caller : {RemoteCaller("900"), Caller(1000, 1000, "1000", {{1000}})}) {
    EXPECT_EQ(policy.GrantFor(caller), nullptr);
    EXPECT_FALSE(policy.IsOperator(caller) || policy.IsAuditor(caller) ||
                 policy.IsApprover(caller) || policy.MayReadMetrics(caller) ||
                 policy.IsFront(caller));
  }
  EXPECT_TRUE(policy.IsApprover(RemoteCaller("bo", {"leads"}), "remote"));
  EXPECT_FALSE(policy.IsApprover(RemoteCaller("bo", {"leads"}), "local"));
  EXPECT_TRUE(policy.IsFront(Caller(900, 900, std::nullopt, {})));
}

TEST(OidcPolicy, ALocalAccountMayBeAnyRemoteUserUnlessItIsListed) {
  const Policy policy = WithOidc("", R"(
      local_account { user: "1000" subjects: "ada" subjects: "ada-admin" }
      local_account { user: "1001" }
      local_account { user: "unresolved" subjects: "cy" })");
  const auto may_be = [&policy](uid_t local, const char* subject) {
    return policy.MayBeOnePerson(local, {kIssuer, subject});
  };
  EXPECT_TRUE(may_be(1000, "ada") && may_be(1000, "ada-admin"));
  EXPECT_FALSE(may_be(1000, "bo") || may_be(1001, "ada"));
  EXPECT_TRUE(may_be(1002, "bo"));
  EXPECT_TRUE(may_be(1001, "cy")) << "the name that does not resolve may be this account's";
  EXPECT_TRUE(policy.MayBeOnePerson(1001, {"https://earlier.example", "ada"}));
}

TEST(OidcPolicy, MembersAreNotAccessButApproversMustBeKept) {
  const Policy policy = WithOidc(R"(
      grant { name: "a" oidc_groups: "x" approvers { oidc_groups: "leads" oidc_subjects: "bo" } }
      grant { name: "b" oidc_subjects: "y" approvers { oidc_groups: "leads" } })");
  const auto& grants = policy.proto().grant();
  EXPECT_TRUE(KeepsAccess(grants[0], grants[1]));
  EXPECT_FALSE(KeepsApprovers(grants[0].approvers(), grants[1].approvers()));
  EXPECT_TRUE(KeepsApprovers(grants[1].approvers(), grants[0].approvers()));
}

TEST(OidcPolicy, UnsafeOrIncompleteSettingsAreRefusedByField) {
  const std::string rest = " audience: 'sandy' front_user: 'sandy-http' }";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"oidc {" + rest, "oidc.issuer: give your provider's URL"},
      {"oidc { issuer: 'http://login.example.com'" + rest, "must be https"},
      {"oidc { issuer: 'http://127.0.0.1.example.com'" + rest, "must be https"},
      {"oidc { issuer: 'login.example.com'" + rest, "oidc.issuer: must be http"},
      {"oidc { issuer: 'https://a.example' front_user: 'x' }", "oidc.audience"},
      {"oidc { issuer: 'https://a.example' audience: 'a' }", "oidc.front_user"},
      {"oidc { issuer: 'https://a.example' audience: 'a' front_user: '00' }", "oidc.front_user"},
      {OidcBlock("url: 'http://sandy.example.com'"), "oidc.url"},
      {OidcBlock("url: 'https://sandy.example.com/mcp'"), "with no user name or path"},
      {OidcBlock("scopes: 'a b'"), "write one in each entry"},
      {OidcBlock("groups_claim: ''"), "oidc.groups_claim"},
      {OidcBlock("pages { client_id: 'sandy' client_secret_file: '/s' }"), "must differ"},
      {OidcBlock("pages { client_id: 'pages' }"), "oidc.pages.client_secret_file"},
      {OidcBlock("hosts: 'a'"), "is not HOST:PORT"},
      {OidcBlock("hosts: 'a:1' retired_hosts: 'a:1'"), "is listed twice"},
      {OidcBlock("local_account { subjects: 'ada' }"), "oidc.local_account.user"},
      {OidcBlock("active_users: 0"), "is not between"},
      {"grant { name: 'a' oidc_groups: '*' }", "`*` is not allowed here"},
      {"grant { name: 'a' approvers { oidc_subjects: 'bo' required: 2 } }", "is more than"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(Message(PolicyParser().Add("policy", text)), testing::HasSubstr(expected)) << text;
  }
  for (const std::string issuer : {"http://127.0.0.1:1", "http://localhost", "http://[::1]:1",
                                   "https://a.example/realms/b", "https://a.example/"}) {
    EXPECT_EQ(PolicyParser().Add("policy", absl::StrCat("oidc { issuer: '", issuer, "'", rest)),
              absl::OkStatus());
  }
}

}  // namespace
}  // namespace sandy::policy
