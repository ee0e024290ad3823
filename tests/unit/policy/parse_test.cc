#include "policy/parse.h"

#include <random>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "policy/endpoint.h"

namespace sandy::policy::parse_test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

absl::StatusOr<Policy> Parse(const std::string& text) {
  PolicyParser parser;
  RETURN_IF_ERROR(parser.Add("p.txtpb", text));
  return std::move(parser).Finish();
}

std::string GrantOf(const Policy& policy, const Caller& caller) {
  const v1::Grant* grant = policy.GrantFor(caller);
  return grant == nullptr ? "none" : grant->name();
}

constexpr const char* kSample = R"(operators: "wheel"
grant {
  name: "strict"
  users: "svc-agent"  users: "2101"
  backends: NATIVE
  limits { memory_mb: 256 }
  aws { access: READ_ONLY  deny_actions: "s3:Get*"  endpoint_override: "http://127.0.0.1:5000" }
}
grant { name: "team"  groups: "sandy"  groups: "900"  backends: NATIVE }
)";

Policy Resolved(const std::string& text) {
  using Kind = AccountName::Kind;
  const AccountIds ids = {{{Kind::kUser, "svc-agent"}, {4}},
                          {{Kind::kGroup, "sandy"}, {7}},
                          {{Kind::kGroup, "wheel"}, {10}}};
  return Parse(text).value().With({ids});
}

TEST(Policy, GivesTheFirstGrantThatNamesTheCaller) {
  const Policy policy = Resolved(kSample);
  EXPECT_EQ(GrantOf(policy, Caller(4, 4, "svc-agent", {{7}})), "strict");
  EXPECT_EQ(GrantOf(policy, Caller(2101, 1, std::nullopt, {})), "strict");
  EXPECT_EQ(GrantOf(policy, Caller(5, 5, "ann", {{5}, {7}})), "team");
  EXPECT_EQ(GrantOf(policy, Caller(5, 900, std::nullopt, {{900}})), "team");
  EXPECT_EQ(GrantOf(policy, Caller(5, 5, "2101", {{5}})), "none") << "digits mean an id";
  EXPECT_EQ(GrantOf(policy, Caller(7, 5, "sandy", {})), "none") << "a user is not a group";
}

TEST(Policy, RootOperatesButHasNoGrant) {
  const Caller root(0, 0, "root", {{0}});
  for (const char* text : {"", kSample}) {
    EXPECT_TRUE(Resolved(text).IsOperator(root));
    EXPECT_EQ(GrantOf(Resolved(text), root), "none");
  }
  EXPECT_TRUE(Resolved(kSample).IsOperator(Caller(5, 5, "ann", {{10}})));
  EXPECT_FALSE(Resolved(kSample).IsOperator(Caller(10, 0, "wheel", {{0}})));
}

TEST(Policy, TakesOnlyToolPrefixesThatLeaveTheSandboxsOwnFoldersAlone) {
  const auto with = [](const std::string& prefix) {
    return Parse("tools { prefixes: '/opt/first' prefixes: '" + prefix + "' }").status();
  };
  for (const char* prefix : {"/opt/first-two", "/usr/local/aws", "/tmp/tools", "/home/tools",
                             "/library", "/opt/my tools"}) {
    EXPECT_EQ(with(prefix), absl::OkStatus()) << prefix;
  }
  for (const char* prefix :
       {"", "/", "opt", "/opt/a/", "/opt//a", "/opt/../etc", "/opt/./a", "/opt/a:/b", "/opt/a\\n",
        "/etc", "/etc/tools", "/home", "/tmp", "/proc/1/root", "/sandy", "/workspace/output",
        "/opt", "/opt/first", "/opt/first/inner"}) {
    EXPECT_THAT(Message(with(prefix)), HasSubstr("tools.prefixes")) << prefix;
  }
}

TEST(Policy, SaysHowToMendCommonTypingErrors) {
  for (const auto& [body, hint] : std::vector<std::pair<std::string, std::string>>{
           {"masking { secret_name: 'A' }",
            "can have: secret_names, plain_names, unmasked_actions."},
           {"aws { access: READ_ONLY } aws { buckets: 'a' }", "Keep one `aws`"},
           {"aws { access: READONLY }", "Use READ_ONLY or FULL."},
           {"aws { access: 'READ_ONLY' }", "without quotes"},
           {"users: “ann”", "Use straight quotes"}}) {
    EXPECT_THAT(Message(Parse("grant { name: 'g' " + body + " }").status()), HasSubstr(hint));
  }
}

TEST(Policy, FillsInEveryLimit) {
  const v1::Limits limits = Parse(kSample)->proto().grant(0).limits();
  EXPECT_EQ(limits.ShortDebugString(),
            "memory_mb: 256 cpu_percent: 100 pids: 128 timeout_seconds: 900 concurrent_runs: 8 "
            "wait_seconds: 45 output_mb: 4096 requests: 100000 warm_mb: 800 waiting_runs: 64 "
            "connections: 512 calls_per_second: 500 requests_per_second: 2000 kept_mb: 1024 "
            "audit_mb_per_hour: 512 evidence_mb: 2048 pending_approvals: 32 home_mb: 4096");
  std::vector<const google::protobuf::FieldDescriptor*> set;
  v1::Limits::GetReflection()->ListFields(limits, &set);
  EXPECT_EQ(std::ssize(set), v1::Limits::descriptor()->field_count() - 3)
      << "only the defaults of the three user_* totals depend on the host";
}

TEST(Policy, ALaterFileChangesOnlyTheWarmSettingsThatItNames) {
  PolicyParser parser;
  ASSERT_TRUE(parser.Add("a.txtpb", "warm { sandboxes: 0 memory_mb: 1 }").ok());
  ASSERT_TRUE(parser.Add("b.txtpb", "warm { memory_mb: 2 }").ok());
  EXPECT_EQ(std::move(parser).Finish().proto().warm().ShortDebugString(),
            "sandboxes: 0 idle_seconds: 300 memory_mb: 2");
}

TEST(Policy, ErrorsGiveFileLineAndField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"grant {\n name: \"a\"\n usrs: \"b\"\n}", R"(^p.txtpb:3:[0-9]+: .*"usrs")"},
      {"grant {\n name: \"a\"\n aws {\n  access: READONLY  # why\n\n }\n}", "^p.txtpb:4:.*access"},
      {"grant {\n name: \"a\"\n users: 2101\n}", "^p.txtpb:3:.*users"},
      {"grant {\n name: \"a\"\n limits { pids: -1 }\n}", "^p.txtpb:3:.*pids"},
      {"grant {\n name: \"a\"\n limits {\n memory_mb: 0 } }",
       "^p.txtpb:4:2: grant.limits.memory_mb: 0"},
      {"\ngrant { users: \"b\" }", "^p.txtpb:2:1: grant.name: "},
      {"grant { name: \"a\" }\ngrant { name: \"a\" }", "^p.txtpb:2:9: grant.name: an earlier"},
      {"grant { name: \"a\"\n users: \"b\"\n users: \"c, d\" }", "^p.txtpb:3:2: grant.users: "},
      {"grant { name: \"a\"\n users: [\"b\", \"*\"] }", "^p.txtpb:2:2: grant.users: "},
      {"grant { name: \"a\"\n backends: 9 }", "^p.txtpb:2:2: grant.backends: "},
      {"grant { name: \"a\" aws {\n access: 7 } }", "^p.txtpb:2:2: grant.aws.access: "},
      {"grant { name: \"a\" aws {\n deny_actions: \"GetObject\" } }",
       ":2:2: grant.aws.deny_actions"},
      {"grant { name: \"a\" aws {\n endpoint_override: \"h:1\" } }",
       ":2:2: grant.aws.endpoint_over"},
      {"grant { name: \"a\"\n libraries: \"../x\" }", "^p.txtpb:2:2: grant.libraries: "},
      {"image {\n packages: \"lodash\" }", "^p.txtpb:2:2: image.packages: .*exact version"},
      {"image { packages: \"a@1.0.0\"\n packages: \"a@2.0.0\" }", "^p.txtpb:2:2: .*second time"},
      {"warm {\n sandboxes: 17 }", "^p.txtpb:2:2: warm.sandboxes: 17"},
      {"operators: \"\"", "^p.txtpb:1:1: operators: "},
      {std::string("g\0r\0", 4), "not UTF-8"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(Message(Parse(text).status()), ContainsRegex(expected)) << text;
  }
}

TEST(Policy, ReadsAFileSavedOnWindows) {
  const std::string saved = "\xEF\xBB\xBF" + absl::StrReplaceAll(kSample, {{"\n", "\r\n"}});
  EXPECT_EQ(ToText(Parse(saved).value().proto()), ToText(Parse(kSample)->proto()));
}

TEST(Policy, WarnsOfAGrantThatCanRunNothing) {
  EXPECT_THAT(Parse(kSample)->warnings(), testing::IsEmpty());
  EXPECT_THAT(Parse(R"(grant { name: "a" users: "b" })")->warnings(),
              testing::ElementsAre(HasSubstr("p.txtpb:1:1: grant.backends: ")));
}

TEST(Policy, DamagedTextIsRefusedWithAPlaceOrPrintsBackTheSame) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text = kSample;
    text.replace(random() % text.size(), random() % 4, random() % 2,
                 "{}[]\":#*9 \n"[random() % 11]);
    const absl::StatusOr<Policy> policy = Parse(text);
    if (!policy.ok()) {
      ASSERT_THAT(Message(policy.status()), ContainsRegex("^p.txtpb:[1-9][0-9]*:[1-9][0-9]*: "));
      continue;
    }
    ++accepted;
    ASSERT_EQ(ToText(Parse(ToText(policy->proto())).value().proto()), ToText(policy->proto()));
  }
  EXPECT_GT(accepted, 300);
}

TEST(Policy, TheDefaultGivesTheSandyGroupReadOnlyAws) {
  const Policy policy = Resolved(ReadFile(SANDY_SOURCE_DIR "/policy/default.txtpb", 4096).value());
  const v1::Grant* grant = policy.GrantFor(Caller(5, 5, "ann", {{7}}));
  ASSERT_NE(grant, nullptr);
  EXPECT_EQ(grant->aws().ShortDebugString(), "access: READ_ONLY");
  EXPECT_THAT(policy.warnings(), testing::IsEmpty());
}

TEST(Endpoint, IsASchemeAHostAndAPort) {
  const auto parsed = [](const char* url) {
    const absl::StatusOr<Endpoint> at = Endpoint::Parse(url);
    return at.ok() ? (at->tls ? "tls " : "") + at->host + " " + std::to_string(at->port) : "bad";
  };
  EXPECT_EQ(parsed("http://127.0.0.1:5000"), "127.0.0.1 5000");
  EXPECT_EQ(parsed("https://Moto.Test/"), "tls moto.test 443");
  EXPECT_EQ(parsed("http://[::1]:81"), "::1 81");
  for (const char* url :
       {"", "h:1", "ftp://h", "http://", "http://h:0", "http://h:65536", "http://h:", "http://u@h",
        "http://h/p", "http://[h]", "http://[::1", "http://h:+1"}) {
    EXPECT_EQ(parsed(url), "bad") << url;
  }
}

}  // namespace
}  // namespace sandy::policy::parse_test
