#include "policy/mcp.h"

#include <array>
#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/hosts.h"
#include "lib/base/status.h"
#include "policy/parse.h"

namespace sandy::policy::mcp_test {
namespace {

using testing::HasSubstr;

std::string PolicyWith(absl::string_view fields) {
  return absl::StrCat(R"(grant { name: "g" users: "1" backends: NATIVE )", fields, " }");
}

v1::Grant GrantWith(absl::string_view fields) {
  PolicyParser parser;
  EXPECT_EQ(parser.Add("p", PolicyWith(fields)), absl::OkStatus());
  return std::move(parser).Finish().proto().grant(0);
}

TEST(McpPolicy, AnEmptyBlockAllowsNothing) {
  const v1::Grant grant = GrantWith("mcp {}");
  EXPECT_FALSE(DecideServerPackage(grant, "a@1.0.0").allowed);
  EXPECT_FALSE(DecideProgram(grant, kOwnNode).allowed);
  EXPECT_FALSE(DecideTool(grant, "echo").allowed);
  EXPECT_EQ(DecideFolder(grant, "/srv"), FolderAccess::kNone);
}

TEST(McpPolicy, PackagesMatchByNameOrByOneVersion) {
  const v1::Grant grant = GrantWith(R"(mcp { packages: "@good/*" packages: "one@1.2.3" })");
  for (const char* spec : {"@good/a@1.0.0", "one@1.2.3"}) {
    EXPECT_TRUE(DecideServerPackage(grant, spec).allowed) << spec;
  }
  for (const char* spec : {"@goodish/a@1.0.0", "@good/a@latest", "@good/a", "one@1.2.4",
                           "@good/../bad@1.0.0", "@good/a@npm:bad@1.0.0"}) {
    EXPECT_FALSE(DecideServerPackage(grant, spec).allowed) << spec;
  }
}

TEST(McpPolicy, APypiEntryMatchesEverySpellingOfItsPackagesAndNoOther) {
  const v1::Grant grant =
      GrantWith(R"(mcp { packages: "pypi:AwsLabs.*" packages: "pypi:one_two@1.2.0" })");
  for (const char* spec : {"pypi:awslabs.core@1", "pypi:AWSLABS_-core[x]@2.0rc1",
                           "pypi:One.Two@1.2", "pypi:one-two[cli]@01.2.0.0"}) {
    EXPECT_TRUE(DecideServerPackage(grant, spec).allowed) << spec;
  }
  for (const char* spec :
       {"pypi:awslabs@1", "pypi:awslabsx.core@1", "pypi:awslabs.core@latest", "pypi:awslabs.core",
        "pypi:onetwo@1.2", "pypi:one-two@1.20", "pypi:one-two@1.2.post0", "pypi:one-two@1.2+x",
        "pypi:one-two@1!1.2", "pypi:x[awslabs.core]@1", "awslabs.core@1.0.0", "one_two@1.2.0"}) {
    EXPECT_FALSE(DecideServerPackage(grant, spec).allowed) << spec;
  }
  EXPECT_THAT(DecideServerPackage(grant, "pypi:Ot.her[x]@1.0").reason,
              HasSubstr(R"(mcp { packages: "pypi:ot-her@1.0" })"));
}

TEST(McpPolicy, AnEntryNamesPackagesOfOneRegistry) {
  const v1::Grant npm = GrantWith(R"(mcp { packages: "*" packages: "p*" aws_readers: "*a*" })");
  EXPECT_TRUE(DecideServerPackage(npm, "a@1.0.0").allowed);
  EXPECT_FALSE(DecideServerPackage(npm, "pypi:a@1.0.0").allowed);
  EXPECT_TRUE(DecideAwsReader(npm, "a@1.0.0").allowed);
  EXPECT_THAT(DecideAwsReader(npm, "pypi:a@1.0.0").reason, HasSubstr(R"(aws_readers: "pypi:a")"));

  const v1::Grant pypi =
      GrantWith(R"(mcp { packages: "pypi:*" aws_readers: "pypi:A.b" kubernetes_readers: "*" })");
  EXPECT_TRUE(DecideServerPackage(pypi, "pypi:a@1.0.0").allowed);
  EXPECT_FALSE(DecideServerPackage(pypi, "a@1.0.0").allowed);
  EXPECT_TRUE(DecideAwsReader(pypi, "pypi:a_b[x]@1").allowed);
  EXPECT_FALSE(DecideAwsReader(pypi, "a-b@1.0.0").allowed);
  EXPECT_TRUE(DecideKubernetesReader(pypi, "pypi:other@1").allowed);
}

TEST(McpPolicy, NoWildcardLeadsOutOfUsr) {
  const v1::Grant grant = GrantWith(R"(mcp { programs: "/usr/bin/*" })");
  EXPECT_TRUE(DecideProgram(grant, "/usr/bin/python3").allowed);
  for (const char* path : {"/usr/bin/../../home/a/x", "/usr/bin//x", "/usr/sbin/x", "node"}) {
    EXPECT_FALSE(DecideProgram(grant, path).allowed) << path;
  }
}

TEST(McpPolicy, OnlyTheStarIsSpecialInAToolsName) {
  const v1::Grant grant = GrantWith(R"(mcp { tools: "read_*" tools: "[a-z]" })");
  EXPECT_TRUE(DecideTool(grant, "read_file").allowed);
  EXPECT_TRUE(DecideTool(grant, "[a-z]").allowed);
  EXPECT_THAT(DecideTool(grant, "x").reason, HasSubstr(R"(mcp { tools: "x" })"));
}

TEST(McpPolicy, FoldersMatchByWholeNames) {
  const v1::Grant grant = GrantWith(R"(mcp { read_only_paths: "/srv" writable_paths: "/srv/w" })");
  EXPECT_EQ(DecideFolder(grant, "/srv/w/a"), FolderAccess::kWritable);
  EXPECT_EQ(DecideFolder(grant, "/srv/w2"), FolderAccess::kReadOnly);
  for (const char* path : {"/srv2", "/srv/../etc", "srv", "/srv/./w", "/srv/a\nb", "/"}) {
    EXPECT_EQ(DecideFolder(grant, path), FolderAccess::kNone) << path;
  }
}

TEST(McpPolicy, BadEntriesAreNamed) {
  for (const auto& [fields, cause] : std::vector<std::pair<const char*, const char*>>{
           {R"(programs: "/opt/x")", "mcp.programs"},
           {R"(read_only_paths: "data")", "mcp.read_only_paths"},
           {R"(writable_paths: "/a/../b")", "mcp.writable_paths"},
           {R"(remote { host: "a.test" opaque_tcp: true })", "cannot carry MCP"},
           {"servers: 0", "mcp.servers"}}) {
    EXPECT_THAT(Message(PolicyParser().Add("p", PolicyWith(absl::StrCat("mcp {", fields, "}")))),
                HasSubstr(cause));
  }
}

TEST(McpPolicy, WarnsOfAWayRoundARemoteServersAllowlist) {
  const auto warnings = [](absl::string_view rule) {
    PolicyParser parser;
    const std::string fields = absl::StrCat(
        R"(mcp { tools: "*" remote { host: "mcp.a.test" } } egress { host: "*.a.test" )", rule,
        "}");
    EXPECT_TRUE(parser.Add("p", PolicyWith(fields)).ok());
    return std::move(parser).Finish().warnings().size();
  };
  EXPECT_EQ(warnings(""), 0U);
  EXPECT_EQ(warnings(R"(methods: "POST" port: 8443)"), 0U);
  EXPECT_EQ(warnings(R"(methods: "POST" path_prefixes: "/mcp")"), 1U);
  EXPECT_EQ(warnings("opaque_tcp: true"), 1U);
}

TEST(ConfigHost, IsAHostWithAnOptionalPort) {
  EXPECT_TRUE(ConfigHost::Parse("API.test")->Covers("api.test", 80));
  EXPECT_FALSE(ConfigHost::Parse("api.test:443")->Covers("api.test", 80));
  for (const char* text :
       {"", "*", ":443", "a.test:", "a.test:0", "a.test:65536", "a.test:+1", "https://a.test"}) {
    EXPECT_FALSE(ConfigHost::Parse(text).ok()) << text;
  }
}

TEST(Narrow, GivesExactlyWhatBothAllow) {
  std::mt19937 random(7);
  const auto pick = [&](const auto& options) { return options[random() % options.size()]; };
  const auto name = [&] {
    std::string text = "test";
    for (size_t i = random() % 4; i > 0; --i) text.insert(0, pick(std::array{"a.", "b.", "ab."}));
    return text;
  };
  const auto pattern = [&] { return pick(std::array{"*.", "a.", "b."}) + name(); };
  constexpr std::array<uint32_t, 3> kPorts = {80, 443, 8080};
  int allowed = 0;
  for (int round = 0; round < 50'000; ++round) {
    v1::EgressGrant rule;
    rule.set_host(pattern());
    rule.set_port(pick(kPorts));
    const ConfigHost wanted = {pattern(), pick(std::array<std::optional<uint32_t>, 3>{80, 8080})};
    const std::optional<v1::EgressGrant> both = Narrow(rule, wanted);
    const std::string host = name();
    const bool expected = MatchesHost(rule.host(), host) && wanted.Covers(host, rule.port());
    ASSERT_EQ(both && both->port() == rule.port() && MatchesHost(both->host(), host), expected)
        << rule.host() << " and " << wanted.pattern << " on " << host;
    allowed += expected ? 1 : 0;
  }
  EXPECT_GT(allowed, 100);
}

}  // namespace
}  // namespace sandy::policy::mcp_test
