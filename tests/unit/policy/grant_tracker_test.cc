#include "policy/grant_tracker.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/approvers.h"
#include "policy/parse.h"

namespace sandy::policy::grant_tracker_test {
namespace {

using testing::HasSubstr;

constexpr const char* kPolicy = R"(grant { name: "team" users: "5" backends: [NATIVE, DOCKER]
  approvers { users: "6" }
  aws { access: READ_ONLY allow_actions: "s3:PutObject" approve_actions: "ecs:*"
        credentials { name: "org" file: "/org" } }
  kubernetes { server: "https://a.test" access: READ_ONLY namespaces: ["shop", "db"] }
  egress { host: "b.test" methods: ["GET", "POST"] inject_header { name: "X" file: "/one" } }
  loki { url: "https://logs.test" tenant: "prod" }
  masking { plain_names: "PUBLIC" }
  mcp { tools: ["echo", "read"] approve_tools: "write" }
})";

Policy Edited(const std::string& from = "team", const std::string& to = "team") {
  EXPECT_THAT(kPolicy, HasSubstr(from));
  PolicyParser parser;
  EXPECT_EQ(parser.Add("p", absl::StrReplaceAll(kPolicy, {{from, to}})), absl::OkStatus());
  return std::move(parser).Finish();
}

v1::Grant GrantOf(const Policy& policy) { return policy.proto().grant(0); }

GrantUse Aws(const std::string& service, const std::string& operation) {
  static const AwsAccessTable kTable =
      AwsAccessTable::Parse("ecs:StopTask write\ns3:GetObject read\ns3:PutObject write\n").value();
  return UseOfAws(kTable, {.service = service, .operation = operation});
}

GrantUse Pods(const std::string& in_namespace) {
  return UseOfKubernetes("https://a.test",
                         {.verb = "list", .resource = "pods", .in_namespace = in_namespace});
}

GrantUse Fetch(const std::string& method, const std::string& host = "b.test",
               const std::string& path = "/") {
  return UseOfEgress({host, 443, /*tls=*/true, /*opaque=*/false, method, path});
}

struct Work {
  LivePolicy live{Edited()};
  GrantTracker tracker{live, {Caller(5, 5, std::nullopt, {{5}}), GrantOf(*live.Get())}};
};

// An edit, and the one use of these that it takes away.
struct Narrowing {
  std::string from;
  std::string to;
  GrantUse lost;
};

std::vector<Narrowing> Narrowings() {
  return {
      {R"(allow_actions: "s3:PutObject")", "", Aws("s3", "PutObject")},
      {R"("ecs:*")", R"("ecs:*" deny_actions: "s3:Get*")", Aws("s3", "GetObject")},
      {R"(approve_actions: "ecs:*")", "", Aws("ecs", "StopTask")},
      {R"(["shop", "db"])", R"("shop")", Pods("db")},
      {R"(["shop", "db"])", R"("db")", Pods("shop")},
      {R"(["GET", "POST"])", R"("GET")", Fetch("POST")},
      {R"(["GET", "POST"])", R"("POST" approve_methods: "GET")", Fetch("GET")},
      {R"("prod")", R"("dev")", Fetch("GET", "logs.test", "/loki/api/v1/labels")},
      {R"(["echo", "read"])", R"("echo")", UseOfTool("read")},
      {R"("write")", R"(["write", "echo"])", UseOfTool("echo")},
      {"[NATIVE, DOCKER]", "NATIVE", UseOfBackend(v1::DOCKER)},
      {"DOCKER]", "DOCKER] languages: PYTHON", UseOfLanguage(v1::SHELL)},
      {"/org", "/other", UseOfCredentials("org")},
  };
}

TEST(GrantTracker, ANarrowingEndsOnlyWorkThatUsedWhatItTakesAndRefusesThatFromThenOn) {
  for (const Narrowing& edit : Narrowings()) {
    for (const Narrowing& used : Narrowings()) {
      SCOPED_TRACE(edit.lost.name + " is taken from work that used " + used.lost.name);
      const bool is_affected = used.from == edit.from && used.to == edit.to;
      Work work;
      EXPECT_EQ(work.tracker.Admit(used.lost), absl::OkStatus());
      work.live.Set(Edited(edit.from, edit.to));
      EXPECT_EQ(work.tracker.Admit(edit.lost).code(), absl::StatusCode::kPermissionDenied);
      EXPECT_EQ(work.tracker.CheckStillAllowed().ok(), !is_affected);
      EXPECT_EQ(work.tracker.Admit(used.lost).ok(), !is_affected);
    }
  }
}

TEST(GrantTracker, AChangedRouteOrSecretEndsOnlyWorkThatUsedIt) {
  for (const Narrowing& edit : std::vector<Narrowing>{
           {"aws {", R"(aws { endpoint_override: "http://127.0.0.1:1")", Aws("s3", "GetObject")},
           {"kubernetes {", R"(kubernetes { proxy: "http://p.test:1")", Pods("db")},
           {"egress {", R"(egress { connect_to: "127.0.0.1:1")", Fetch("GET")},
           {"egress {", R"(egress { host: "*.test" opaque_tcp: true } egress {)", Fetch("GET")},
           {"/one", "/two", Fetch("GET")},
       }) {
    for (const bool has_used : {false, true}) {
      Work work;
      EXPECT_TRUE((has_used ? work.tracker.Admit(edit.lost) : work.tracker.Check(edit.lost)).ok());
      work.live.Set(Edited(edit.from, edit.to));
      EXPECT_EQ(work.tracker.CheckStillAllowed().ok(), !has_used) << edit.to;
      EXPECT_THAT(Message(work.tracker.Check(edit.lost)),
                  HasSubstr(has_used ? "whose settings changed for" : "start it again"));
    }
  }
}

TEST(GrantTracker, AWithdrawnGrantOrStricterMaskingEndsAllWorkForGood) {
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {R"(users: "5")", R"(users: "7")"},
           {R"(plain_names: "PUBLIC")", ""},
           {"masking {", R"(masking { secret_names: "LICENCE")"}}) {
    Work work;
    work.live.Set(Edited(from, to));
    EXPECT_THAT(Message(work.tracker.CheckStillAllowed()), HasSubstr(kGrantNarrowed)) << to;
    work.live.Set(Edited());
    EXPECT_FALSE(work.tracker.Admit(Fetch("GET")).ok()) << to;
  }
}

TEST(GrantTracker, WorkThatUsedTooMuchToRememberEndsOnANarrowingAndOnNothingElse) {
  for (const auto& [count, path_bytes, survives] :
       {std::tuple(GrantTracker::kMaxUses, 0, true),
        std::tuple(GrantTracker::kMaxUses + 1, 0, false), std::tuple(size_t{200}, 2000, false)}) {
    Work work;
    work.live.Set(Edited(R"(["echo", "read"])", R"("echo")"));
    for (size_t i = 0; i < 2 * count; ++i) {
      const std::string path = absl::StrCat("/", i % count, std::string(path_bytes, 'x'));
      ASSERT_EQ(work.tracker.Admit(Fetch("GET", "b.test", path)), absl::OkStatus());
    }
    work.live.Set(Edited(R"(["echo", "read"])", R"(["echo", "other"])"));
    EXPECT_EQ(work.tracker.CheckStillAllowed(), absl::OkStatus());
    work.live.Set(Edited(R"(["echo", "read"])", R"("other")"));
    EXPECT_EQ(work.tracker.CheckStillAllowed().ok(), survives) << count;
  }
}

TEST(GrantTracker, AFieldThatIsNotKnownCountsAsAChange) {
  const v1::Grant before = GrantOf(Edited("aws {", "aws { account { ids: '111111111111' }"));
  const auto with_unknown = [&before](auto part_of) {
    v1::Grant after = before;
    google::protobuf::Message* const part = part_of(after);
    part->GetReflection()->MutableUnknownFields(part)->AddVarint(999, 1);
    return after;
  };
  EXPECT_TRUE(KeepsAccessBeyondUses(before, before));
  for (const v1::Grant& after :
       {with_unknown([](v1::Grant& grant) { return &grant; }),
        with_unknown([](v1::Grant& grant) { return grant.mutable_aws(); }),
        with_unknown([](v1::Grant& grant) { return grant.mutable_aws()->mutable_account(0); }),
        with_unknown([](v1::Grant& grant) { return grant.mutable_mcp(); })}) {
    EXPECT_FALSE(KeepsAccessBeyondUses(before, after)) << after.DebugString();
  }
  const auto differs = [&before](const GrantUse& use, const v1::Grant& after) {
    return use.terms_under(before).route != use.terms_under(after).route;
  };
  EXPECT_TRUE(differs(Pods("db"),
                      with_unknown([](v1::Grant& grant) { return grant.mutable_kubernetes(0); })));
  EXPECT_TRUE(differs(Fetch("GET"),
                      with_unknown([](v1::Grant& grant) { return grant.mutable_egress(0); })));
}

TEST(BasisOfApproval, IsLostOnlyWithWhatTheApprovalRestsOn) {
  const auto stays = [](ApprovalKind kind, const std::string& from, const std::string& to) {
    return KeepsAccess(BasisOfApproval(GrantOf(Edited()), kind), GrantOf(Edited(from, to)));
  };
  for (const ApprovalKind kind : {ApprovalKind::kAws, ApprovalKind::kTool}) {
    const bool is_aws = kind == ApprovalKind::kAws;
    EXPECT_TRUE(stays(kind, R"(allow_actions: "s3:PutObject")", ""));
    EXPECT_TRUE(stays(kind, R"(["echo", "read"])", R"("echo")"));
    EXPECT_TRUE(stays(kind, "/one", "/two"));
    EXPECT_EQ(stays(kind, R"(approve_actions: "ecs:*")", ""), !is_aws);
    EXPECT_EQ(stays(kind, "aws {", R"(aws { deny_actions: "ecs:*")"), !is_aws);
    EXPECT_EQ(stays(kind, R"(approve_tools: "write")", ""), is_aws);
    EXPECT_FALSE(stays(kind, "backends: [NATIVE, DOCKER]", ""));
  }
  EXPECT_FALSE(stays(ApprovalKind::kEgress, "/one", "/two"));
  EXPECT_FALSE(stays(ApprovalKind::kKubernetes, R"(["shop", "db"])", R"("db")"));
}

}  // namespace
}  // namespace sandy::policy::grant_tracker_test
