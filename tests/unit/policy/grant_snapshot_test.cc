#include "policy/grant_snapshot.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/parse.h"

namespace sandy::policy::grant_snapshot_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Policy Parse(const std::string& text) {
  PolicyParser parser;
  EXPECT_EQ(parser.Add("p.txtpb", text), absl::OkStatus()) << text;
  return std::move(parser).Finish();
}

constexpr const char* kPolicy = R"(grant { name: "team" groups: "7" backends: NATIVE
  aws { access: READ_ONLY deny_actions: "s3:Get*" }
  kubernetes { server: "https://a.test" access: READ_ONLY namespaces: "shop" }
  egress { host: "b.test" path_prefixes: "/api" }
  mcp { tools: "echo" }
})";

bool Keeps(const std::string& before, const std::string& after) {
  const Caller caller(5, 7, "ann", {{7}});
  const Accounts accounts = {{{{AccountName::Kind::kUser, "ann"}, {5}}}};
  const Policy next = Parse(after).With(accounts);
  const v1::Grant* const now = next.GrantFor(caller);
  return now != nullptr && KeepsAccess(*Parse(before).GrantFor(caller), *now);
}

struct Edit {
  const char* from;
  const char* to;
  std::string Apply() const { return absl::StrReplaceAll(kPolicy, {{from, to}}); }
};

TEST(KeepsAccess, HoldsForAnEditThatAddsAccessAndNotForItsReverse) {
  for (const Edit& edit : std::vector<Edit>{
           {"NATIVE", "DOCKER backends: NATIVE"},
           {"aws { access: READ_ONLY", "aws { access: FULL"},
           {"aws {", R"(aws { allow_actions: "ec2:Run*")"},
           {"aws {", R"(aws { assume_roles: "arn:aws:iam::123456789012:role/a")"},
           {R"(deny_actions: "s3:Get*")", ""},
           {R"(namespaces: "shop")", ""},
           {R"(namespaces: "shop")", R"(namespaces: "db" namespaces: "shop")"},
           {"egress {", R"(kubernetes { server: "https://c.test" } egress {)"},
           {"mcp {", R"(egress { host: "c.test" } mcp {)"},
           {"mcp {", R"(mcp { tools: "other")"},
           {R"(tools: "echo")", R"(tools: "echo" writable_paths: "/srv")"},
       }) {
    EXPECT_TRUE(Keeps(kPolicy, edit.Apply())) << edit.to;
    EXPECT_FALSE(Keeps(edit.Apply(), kPolicy)) << edit.to;
  }
}

TEST(KeepsAccess, FailsIfALanguageIsTakenAway) {
  const auto with = [](const std::string& languages) {
    return absl::StrReplaceAll(kPolicy, {{"NATIVE", "NATIVE languages: [" + languages + "]"}});
  };
  EXPECT_TRUE(Keeps(with("PYTHON"), with("SHELL, PYTHON")));
  EXPECT_TRUE(Keeps(with("PYTHON"), kPolicy));
  EXPECT_TRUE(Keeps(kPolicy, with("PYTHON, SHELL, TYPESCRIPT")));
  EXPECT_FALSE(Keeps(kPolicy, with("PYTHON, TYPESCRIPT")));
  EXPECT_FALSE(Keeps(with("PYTHON"), with("SHELL")));
}

TEST(KeepsAccess, IgnoresNamesMembersAndLimits) {
  for (const Edit& edit : std::vector<Edit>{{"team", "crew"},
                                            {R"(groups: "7")", R"(users: "ann" users: "bo")"},
                                            {"aws {", "limits { memory_mb: 64 } aws {"},
                                            {"mcp {", "mcp { servers: 1"}}) {
    EXPECT_TRUE(Keeps(kPolicy, edit.Apply())) << edit.to;
  }
}

TEST(KeepsAccess, FailsForAnyOtherEdit) {
  for (const Edit& edit : std::vector<Edit>{
           {R"(groups: "7")", R"(groups: "8")"},
           {"grant {", R"(grant { name: "first" users: "ann" backends: NATIVE } grant {)"},
           {"aws {", R"(aws { endpoint_override: "http://127.0.0.1:1")"},
           {"kubernetes {", R"(kubernetes { server: "https://*.test" } kubernetes {)"},
           {"egress {", R"(egress { host: "b.test" path_prefixes: "/other" } egress {)"},
           {"/api", "/api/v1"},
           {R"(mcp { tools: "echo" })", ""},
       }) {
    EXPECT_FALSE(Keeps(kPolicy, edit.Apply())) << edit.to;
  }
}

TEST(Policy, WarnsOfEachEntryThatAnEarlierGrantShadows) {
  const Policy policy = Parse(R"(grant { name: "a" users: "ann" groups: "ops" backends: NATIVE }
grant { name: "b" users: "ops" users: "ann" backends: NATIVE }
grant { name: "c" groups: "ops" groups: "ann" backends: NATIVE })");
  EXPECT_THAT(
      policy.warnings(),
      ElementsAre(
          R"(p.txtpb:2:32: grant.users: "ann" never gets this grant, as the earlier grant "a" shadows it)",
          HasSubstr(R"(3:19: grant.groups: "ops")")));
}

}  // namespace
}  // namespace sandy::policy::grant_snapshot_test
