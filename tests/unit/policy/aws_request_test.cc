// What a request's names and parameters change about the decision on its operation.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "policy/aws.h"
#include "policy/aws_caps.h"
#include "policy/aws_ownership.h"
#include "policy/parse.h"
#include "policy/unknown_actions.h"

namespace sandy::policy::aws_request_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kOwn = "111111111111";
constexpr const char* kOther = "999999999999";

constexpr const char* kTable = R"(cloudtrail:CancelQuery write
cloudtrail:StartQuery write
logs:GetLogEvents read
logs:StopQuery read
s3:CreateBucket write
s3:GetObject read
sqs:GetQueueAttributes read
ssm:GetParameter read
sts:AssumeRole credentials
)";

absl::StatusOr<v1::Grant> Load(const std::string& aws) {
  PolicyParser parser;
  RETURN_IF_ERROR(
      parser.Add("p", "grant { name: 'g' users: '1000' backends: NATIVE aws { " + aws + " } }"));
  return std::move(parser).Finish().proto().grant(0);
}

// A request of a run whose one profile is in kOwn.
AwsRequest Call(const std::string& action, AwsRequest request = {}) {
  request.service = action.substr(0, action.find(':'));
  request.operation = action.substr(action.find(':') + 1);
  request.confirmed_accounts = {kOwn};
  return request;
}

AwsRequest Get(const std::string& bucket, const std::string& owner = "") {
  return Call("s3:GetObject", {.buckets = {{bucket, owner}}});
}

AwsRequest Queue(const std::string& account) {
  return Call("sqs:GetQueueAttributes", {.accounts = {account}});
}

std::string Role(const std::string& account) { return "arn:aws:iam::" + account + ":role/Audit"; }

Decision Decide(const std::string& aws, const AwsRequest& request) {
  return DecideAws(Load(aws).value(), AwsAccessTable::Parse(kTable).value(), request);
}

TEST(AwsRequest, WhatAwsPublishesCanBeReadAndNothingElseOfThoseAccounts) {
  const auto allows = [](const std::string& action, const std::string& account) {
    return Decide("access: FULL", Call(action, {.accounts = {account}})).allowed;
  };
  EXPECT_TRUE(allows("lambda:GetLayerVersionByArn", "580247275435"));
  EXPECT_TRUE(allows("ecr:DescribeImages", "602401143452"));
  EXPECT_FALSE(allows("lambda:GetLayerVersionByArn", kOther));
  EXPECT_FALSE(allows("lambda:Invoke", "580247275435"));
}

TEST(AwsRequest, AMetricExpressionThatRunsAFunctionNeedsThatRight) {
  const AwsRequest request = Call("cloudwatch:GetMetricData", {.invokes_function = true});
  const std::string read = "access: READ_ONLY allow_actions: 'cloudwatch:*'";
  EXPECT_THAT(Decide(read, request).reason, HasSubstr(R"(allow_actions: "lambda:Invoke")"));
  EXPECT_TRUE(Decide(read + " allow_actions: 'lambda:Invoke'", request).allowed);
}

TEST(AwsRequest, AnActionThatNoRequestCanHaveGetsAWarning) {
  v1::Policy policy;
  *policy.add_grant() = Load(
                            "deny_actions: ['S3:get*', '*:StopQuery', 'logs:Unmask', "
                            "'s3:ListBucket'] hourly_caps { actions: 'log:*' calls: 1 }")
                            .value();
  EXPECT_THAT(UnknownActionWarnings(policy, AwsAccessTable::Parse(kTable).value()),
              ElementsAre(HasSubstr(R"(deny_actions: "s3:ListBucket" matches no)"),
                          HasSubstr(R"("log:*")")));
}

TEST(AwsRequest, EachRefusalGivesALineThatAllowsIt) {
  struct Case {
    std::string rules;
    AwsRequest request;
    std::string line;
  };
  const std::string account_line = "accounts: \"" + std::string(kOther) + "\"";
  const std::string any_role = "assume_roles: '" + Role("*") + "'";
  const std::vector<Case> cases = {
      {"", Get("theirs"), R"(buckets: "theirs")"},
      {"", Get("theirs", kOther), R"(buckets: "theirs")"},
      {"buckets: 'shared-*'", Get("Shared-1"), R"(buckets: "Shared-1")"},
      {"accounts: '" + std::string(kOther) + "'", Get("theirs"), R"(buckets: "theirs")"},
      {"", Queue(kOther), account_line},
      {"buckets: '*'", Get("accesspoint/a", kOther), account_line},
      {"deny_buckets: 'x'", Get("accesspoint/a", kOwn), R"(buckets: "accesspoint/a")"},
      {"deny_buckets: 'x'", Get("a-1-s3alias", kOwn), R"(buckets: "a-1-s3alias")"},
      {any_role, Queue(kOther), account_line},
      {any_role, Call("sts:AssumeRole", {.requested_role = Role(kOther)}), account_line},
      {"assume_roles: '" + Role("9*") + "'",
       Call("sts:AssumeRole", {.requested_role = Role(kOther)}), account_line},
      {any_role, Call("logs:GetLogEvents", {.signing_role = Role(kOther)}), account_line},
      {"", Call("logs:GetLogEvents", {.unmasks = true}), R"(allow_actions: "logs:Unmask")"},
      {"allow_actions: 'logs:GetLogEvents'", Call("logs:GetLogEvents", {.unmasks = true}),
       R"(allow_actions: "logs:Unmask")"},
      {"", Call("ssm:GetParameter", {.decrypts = true}), R"(allow_actions: "ssm:GetParameter")"},
      {"", Call("cloudtrail:StartQuery", {.delivers_result = true}),
       R"(allow_actions: "cloudtrail:StartQuery")"},
      {"", Call("logs:StopQuery"), R"(allow_actions: "logs:StopQuery")"},
      {"", Call("cloudtrail:CancelQuery"), R"(allow_actions: "cloudtrail:CancelQuery")"},
  };
  for (const auto& [rules, request, line] : cases) {
    const Decision refusal = Decide("access: READ_ONLY " + rules, request);
    EXPECT_FALSE(refusal.allowed) << line;
    EXPECT_THAT(refusal.reason, HasSubstr("aws { " + line + " }"));
    EXPECT_TRUE(Decide(absl::StrCat("access: READ_ONLY ", rules, " ", line), request).allowed)
        << line;
  }
}

TEST(AwsRequest, WhatIsTheRunsOwnIsAllowed) {
  const std::string spelt_out = "assume_roles: '" + Role(kOther) + "*'";
  const std::vector<std::pair<std::string, AwsRequest>> cases = {
      {"", Get("ours", kOwn)},
      {"", Get("accesspoint/a", kOwn)},
      {"", Queue(kOwn)},
      {"buckets: 'shared-*'", Get("shared-1")},
      {spelt_out, Call("sts:AssumeRole", {.requested_role = Role(kOther)})},
      {spelt_out, Get("theirs", kOther)},
      {spelt_out, Queue(kOther)},
      {"assume_roles: '" + Role("*") + "'", Call("sts:AssumeRole", {.requested_role = Role(kOwn)})},
      {"allow_actions: 's3:CreateBucket'", Call("s3:CreateBucket", {.buckets = {{"new"}}})},
      {"", Call("ssm:GetParameter")},
      {"", Call("cloudtrail:StartQuery")},
      {"", Call("logs:StopQuery", {.stops_own_query = true})},
      {"", Call("cloudtrail:CancelQuery", {.stops_own_query = true})},
  };
  for (const auto& [rules, request] : cases) {
    const Decision decision = Decide("access: READ_ONLY " + rules, request);
    EXPECT_TRUE(decision.allowed) << decision.reason;
  }
}

TEST(AwsRequest, SomeRefusalsHoldUnderTheWidestGrantAndNeedNoCheck) {
  const std::string widest = "access: FULL allow_actions: '*' buckets: '*' deny_buckets: '*-state'";
  for (const AwsRequest& request :
       {Get("tf-state", kOwn), Get("TF-State"), Call("s3:CreateBucket", {.buckets = {{"a-state"}}}),
        Call("s3:GetObject", {.fetches_url = true}),
        Call("s3:GetObject", {.has_unclear_name = true})}) {
    EXPECT_FALSE(Decide(widest, request).allowed);
    EXPECT_FALSE(FindUnproven(Load(widest).value(), request));
  }
  EXPECT_TRUE(Decide(widest, Get("state")).allowed);
  EXPECT_FALSE(Decide(widest, Queue(kOther)).allowed);
  EXPECT_FALSE(Decide("access: FULL deny_actions: 'logs:Unmask'",
                      Call("logs:GetLogEvents", {.unmasks = true}))
                   .allowed);
}

TEST(AwsRequest, OnlyNamesThatTheGrantLeavesOpenNeedACheck) {
  const AwsRequest request = Call("s3:GetObject", {.accounts = {kOwn, kOther, "222222222222"},
                                                   .buckets = {{"shared-1"}, {"other"}}});
  const UnprovenNames names =
      FindUnproven(Load("buckets: 'shared-*' accounts: '222222222222'").value(), request).value();
  EXPECT_THAT(names.accounts, ElementsAre(kOther));
  EXPECT_THAT(names.buckets, ElementsAre("other"));
}

TEST(AwsRequest, TheGatewayMayMakeItsThreeChecksAndNoOthers) {
  const std::string rules = "deny_actions: '*' deny_buckets: 'denied'";
  for (const char* action : {"sts:GetCallerIdentity", "s3:ListBuckets", "s3:HeadBucket"}) {
    EXPECT_TRUE(Decide(rules, Call(action, {.ownership_check = true})).allowed) << action;
    EXPECT_FALSE(Decide(rules, Call(action)).allowed) << action;
  }
  EXPECT_FALSE(Decide("access: FULL", Call("s3:GetObject", {.ownership_check = true})).allowed);
  EXPECT_FALSE(
      Decide(rules, Call("s3:HeadBucket", {.buckets = {{"denied"}}, .ownership_check = true}))
          .allowed);
}

std::vector<std::string> Caps(const std::string& aws, const AwsRequest& request) {
  std::vector<std::string> caps;
  for (const AwsCap& cap : CapsFor(Load(aws).value(), request)) {
    caps.push_back(absl::StrCat(cap.Name(), " ", cap.calls));
  }
  return caps;
}

TEST(AwsCaps, TheGrantsFirstMatchComesBeforeTheBuiltInOnes) {
  EXPECT_THAT(Caps("", Call("ce:GetCostAndUsage")), ElementsAre("ce:* 300"));
  EXPECT_THAT(Caps("", Call("ec2:DescribeInstances")), IsEmpty());
  EXPECT_THAT(Caps("", Call("s3:HeadBucket")), IsEmpty());
  const std::string rules =
      "hourly_caps { actions: ['ce:GetCost*', 's3:*'] calls: 5 } "
      "hourly_caps { actions: 'ce:Get*' calls: 0 }";
  EXPECT_THAT(Caps(rules, Call("ce:GetCostAndUsage")), ElementsAre("ce:GetCost*, s3:* 5"));
  EXPECT_THAT(Caps(rules, Call("ce:GetTags")), ElementsAre("ce:Get* 0"));
  EXPECT_THAT(Caps(rules, Call("ce:ListCostAllocationTags")), ElementsAre("ce:* 300"));

  const AwsRequest paid = Call("s3:GetObject", {.requester_pays = true});
  EXPECT_THAT(Caps("", paid), ElementsAre("s3:RequesterPays 1000"));
  EXPECT_THAT(Caps(rules, paid), ElementsAre("ce:GetCost*, s3:* 5"));
  EXPECT_THAT(Caps("hourly_caps { actions: 's3:GetObject' calls: 9999 }", paid),
              ElementsAre("s3:GetObject 9999", "s3:RequesterPays 1000"));
  EXPECT_THAT(Caps(rules, Call("s3:HeadBucket", {.ownership_check = true})),
              ElementsAre("sandy:CheckBucketOwner 60"));
  EXPECT_THAT(Caps(rules, Call("s3:ListBuckets", {.ownership_check = true})), IsEmpty());
}

TEST(AwsCaps, TheRefusalSaysWhenAndGivesALineThatRaisesTheCap) {
  const AwsRequest request = Call("cloudwatch:GetMetricData");
  const AwsCap cap = CapsFor(Load("").value(), request).at(0);
  const std::string reason = RefuseOverCap(request, cap, absl::FromUnixSeconds(3600)).reason;
  EXPECT_THAT(reason, HasSubstr("possible at 1970-01-01T01:00:00Z"));
  const size_t line = reason.find("hourly_caps {");
  EXPECT_THAT(Caps(reason.substr(line, reason.size() - line - 1), request),
              ElementsAre(cap.Name() + " 6000"));
}

TEST(AwsGrant, ErrorsNameTheirField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"buckets: 's3://a'", "aws.buckets: "},
      {"buckets: 'a/key'", "aws.buckets: "},
      {"buckets: ''", "aws.buckets: "},
      {"deny_buckets: 'arn:aws:s3:::a'", "aws.deny_buckets: "},
      {"deny_buckets: 'a?'", "aws.deny_buckets: "},
      {"accounts: '*'", "aws.accounts: "},
      {"accounts: '1111-2222-3333'", "aws.accounts: "},
      {"hourly_caps { calls: 1 }", "aws.hourly_caps.actions: "},
      {"hourly_caps { actions: 'ce' calls: 1 }", "aws.hourly_caps.actions: "},
      {"hourly_caps { actions: 'ce:*' }", "aws.hourly_caps.calls: "},
  };
  for (const auto& [rules, field] : cases) {
    EXPECT_THAT(Message(Load(rules).status()), HasSubstr(field)) << rules;
  }
}

TEST(AwsGrant, EveryExampleInTheManualLoads) {
  const std::string manual = ReadFile(SANDY_SOURCE_DIR "/docs/aws.md", 100'000).value();
  const std::string fence = "```textproto";
  PolicyParser parser;
  for (size_t at = manual.find(fence); at != std::string::npos; at = manual.find(fence, at)) {
    at += fence.size();
    EXPECT_EQ(Message(parser.Add("docs", manual.substr(at, manual.find("```", at) - at))), "");
  }
  EXPECT_GT(std::move(parser).Finish().proto().grant_size(), 0);
}

}  // namespace
}  // namespace sandy::policy::aws_request_test
