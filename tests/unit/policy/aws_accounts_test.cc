// Grants whose AWS rules differ by account.
#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/aws.h"
#include "policy/aws_ownership.h"
#include "policy/grant_snapshot.h"
#include "policy/granted_access.h"
#include "policy/parse.h"
#include "policy/unknown_actions.h"

namespace sandy::policy::aws_accounts_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kStaging = "111111111111";
constexpr const char* kProduction = "222222222222";
constexpr const char* kThird = "333333333333";
constexpr const char* kWritableStaging =
    "access: READ_ONLY account { ids: '111111111111' access: FULL } ";

const AwsAccessTable& Table() {
  static const AwsAccessTable kTable = AwsAccessTable::Parse(R"(s3:CreateBucket write
s3:GetObject read
s3:PutObject write
sqs:ListQueues read
sqs:SendMessage write
sts:AssumeRole credentials
)")
                                           .value();
  return kTable;
}

absl::StatusOr<Policy> Parse(const std::string& aws) {
  PolicyParser parser;
  RETURN_IF_ERROR(parser.Add(
      "p", "grant { name: 'g' users: '1' backends: NATIVE approvers { users: '2' } aws { " + aws +
               " } }"));
  return std::move(parser).Finish();
}

v1::Grant Load(const std::string& aws) { return Parse(aws).value().proto().grant(0); }

// A request of a run that has profiles in all three accounts.
AwsRequest Call(const std::string& action, const std::string& signer, AwsRequest request = {}) {
  request.service = action.substr(0, action.find(':'));
  request.operation = action.substr(action.find(':') + 1);
  request.signer_account = signer;
  request.confirmed_accounts = {kStaging, kProduction, kThird};
  return request;
}

Decision Decide(const std::string& aws, const AwsRequest& request) {
  return DecideAws(Load(aws), Table(), request);
}

std::string RoleIn(const std::string& account) { return "arn:aws:iam::" + account + ":role/R"; }

TEST(AwsAccounts, ABadBlockIsAnErrorWithItsPlace) {
  for (const auto& [aws, error] : std::vector<std::pair<std::string, std::string>>{
           {"account { access: FULL }", "grant.aws.account.ids: name at least one"},
           {"account { ids: '1111-1111-1111' }", "is not an account's 12 digits"},
           {"account { ids: ['111111111111', '111111111111'] }", "is listed twice"},
           {"account { ids: '111111111111' } account { ids: '111111111111' }", "is listed twice"},
           {"account { ids: '111111111111' access: 7 }", "account.access: use READ_ONLY"},
           {"account { ids: '111111111111' deny_actions: 's3' }", "account.deny_actions"},
       }) {
    EXPECT_THAT(Message(Parse(aws).status()), HasSubstr(error));
  }
}

TEST(AwsAccounts, LikelyMistakesGetWarnings) {
  const Policy policy =
      Parse("access: READ_ONLY account { ids: '111111111111' deny_actions: 's3:ListBucket' }")
          .value();
  EXPECT_THAT(policy.warnings(), ElementsAre(HasSubstr("does not inherit `access`")));
  EXPECT_THAT(UnknownActionWarnings(policy.proto(), Table()),
              ElementsAre(HasSubstr(R"(account.deny_actions: "s3:ListBucket" matches no)")));
  EXPECT_THAT(Parse(kWritableStaging)->warnings(), ElementsAre());
}

TEST(AwsAccounts, AWriteMustPassTheRulesOfEveryAccountThatItInvolves) {
  const std::string aws = absl::StrCat(kWritableStaging, "buckets: 'listed'");
  const auto put = [](const char* signer, const char* bucket, const char* owner) {
    return Call("s3:PutObject", signer, {.buckets = {{bucket, owner}}});
  };
  for (const AwsRequest& request :
       {Call("sqs:SendMessage", kStaging, {.accounts = {kStaging}}), put(kStaging, "b", kStaging),
        Call("s3:CreateBucket", kStaging, {.buckets = {{"new"}}}),
        Call("sqs:SendMessage", "", {.signing_role = RoleIn(kStaging)})}) {
    EXPECT_EQ(Decide(aws, request).reason, "access: FULL for the account 111111111111");
  }
  for (const auto& [request, why] : std::vector<std::pair<AwsRequest, std::string>>{
           {Call("sqs:SendMessage", kProduction), "keys that sign it is 222222222222, where"},
           {put(kProduction, "b", kStaging), "keys that sign it is 222222222222, where"},
           {Call("sqs:SendMessage", kStaging, {.accounts = {kStaging, kProduction}}),
            "an account that it names is 222222222222, where"},
           {put(kStaging, "b", kProduction), R"(bucket "b" is 222222222222, where)"},
           {put(kStaging, "listed", ""), R"(bucket "listed" is not established)"},
           {Call("sqs:SendMessage", "", {.unconfirmed_because = "STS is down"}),
            "sign it is not established (STS is down)"},
           {Call("sqs:SendMessage", kStaging, {.signing_role = RoleIn(kProduction)}),
            "role that signs it is 222222222222, where"},
       }) {
    const Decision decision = Decide(aws, request);
    EXPECT_FALSE(decision.IsPossible()) << why;
    EXPECT_THAT(decision.reason, AllOf(HasSubstr(why), HasSubstr("is READ_ONLY")));
  }
  EXPECT_THAT(Decide(aws, put(kStaging, "typo", "")).reason, HasSubstr("Check its spelling"));
  EXPECT_TRUE(Decide(aws, Call("s3:GetObject", "", {.buckets = {{"listed"}}})).allowed);
}

TEST(AwsAccounts, ABlockReplacesWhatIsAllowedAndAddsToWhatIsDenied) {
  const std::string aws = absl::StrCat(
      "access: FULL deny_actions: 's3:Get*' allow_actions: 's3:Put*' assume_roles: '", RoleIn("*"),
      "' account { ids: '222222222222' access: READ_ONLY approve_actions: 'sqs:*' "
      "deny_actions: 'sts:*' }");
  EXPECT_THAT(Decide(aws, Call("s3:GetObject", kProduction)).reason, HasSubstr("s3:Get*"));
  EXPECT_THAT(Decide(aws, Call("s3:PutObject", kProduction)).reason,
              HasSubstr(R"(to the grant's block account { ids: "222222222222" })"));
  EXPECT_TRUE(Decide(aws, Call("sqs:SendMessage", kStaging)).allowed);
  EXPECT_TRUE(
      Decide(aws, Call("sqs:SendMessage", kStaging, {.accounts = {kProduction}})).needs_approval);
  const auto assume = [&](const char* account) {
    return Decide(aws, Call("sts:AssumeRole", kStaging, {.requested_role = RoleIn(account)}));
  };
  EXPECT_TRUE(assume(kThird).allowed);
  EXPECT_THAT(assume(kProduction).reason,
              HasSubstr(R"(deny_actions: "sts:*" in its block account { ids: "222222222222" })"));
}

TEST(AwsAccounts, TheOwnerOfAListedBucketIsLookedUpOnlyIfRulesDiffer) {
  const AwsRequest request = Call("s3:PutObject", kStaging, {.buckets = {{"listed"}}});
  EXPECT_THAT(FindUnproven(Load("buckets: 'listed'"), request).value().buckets, ElementsAre());
  EXPECT_THAT(FindUnproven(Load(absl::StrCat(kWritableStaging, "buckets: 'listed'")), request)
                  .value()
                  .buckets,
              ElementsAre("listed"));
}

TEST(AwsAccounts, TheOverviewAndTheOutlookSayHowAccountsDiffer) {
  const v1::Grant grant = Load(absl::StrCat(kWritableStaging, "deny_actions: 'iam:*'"));
  const AwsOutlook write = DecideInEachAccount(grant, Table(), Call("s3:PutObject", ""));
  EXPECT_TRUE(write.best.allowed);
  EXPECT_EQ(write.summary, "allowed in the account 111111111111; refused in any other account");
  EXPECT_EQ(DecideInEachAccount(grant, Table(), Call("s3:GetObject", "")).summary, "");

  const v1::GrantedAccess access = DescribeAccess(grant);
  EXPECT_TRUE(access.may_write());
  EXPECT_THAT(access.accounts(0).ids(), ElementsAre(kStaging));
  EXPECT_EQ(access.accounts(0).actions().access(), "full");
  EXPECT_THAT(access.accounts(0).actions().denied(), ElementsAre("iam:*"));
}

TEST(AwsAccounts, KeepsAccessComparesTheRulesOfEachAccount) {
  const v1::Grant read_only = Load("access: READ_ONLY");
  const v1::Grant staging = Load(kWritableStaging);
  const v1::Grant full = Load("access: FULL");
  EXPECT_TRUE(KeepsAccess(read_only, staging) && KeepsAccess(staging, full));
  EXPECT_FALSE(KeepsAccess(staging, read_only) || KeepsAccess(full, staging));
  EXPECT_FALSE(
      KeepsAccess(full, Load("access: FULL account { ids: '222222222222' access: READ_ONLY }")));
}

// Random grants and requests, the same in every run of the test.
class Generator {
 public:
  std::string Rules() {
    std::string rules = Pick({"", "access: READ_ONLY ", "access: FULL "});
    for (const char* field : {"allow_actions", "deny_actions", "approve_actions"}) {
      if (random_() % 4 != 0) continue;
      absl::StrAppend(&rules, field, ": '", Pick({"s3:*", "sqs:Send*", "*:Get*"}), "' ");
    }
    return rules;
  }

  AwsRequest Request() {
    const auto account = [this] { return Pick({kStaging, kProduction, kThird}); };
    const std::string action =
        Pick({"s3:GetObject", "s3:PutObject", "sqs:ListQueues", "sqs:SendMessage"});
    AwsRequest request = Call(action, random_() % 5 == 0 ? "" : account());
    if (random_() % 3 == 0) request.accounts.push_back(account());
    if (random_() % 3 == 0) request.buckets.push_back({"b", random_() % 3 == 0 ? "" : account()});
    return request;
  }

  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

 private:
  std::mt19937 random_{18};  // NOLINT(cert-msc32-c, cert-msc51-cpp)
};

std::string Block(const std::string& account, const std::string& rules) {
  return absl::StrCat("account { ids: '", account, "' ", rules, "} ");
}

TEST(AwsAccounts, ADecisionIsTheStrictestOfThoseOfOnePlainGrantForEachAccount) {
  Generator random;
  std::set<int> seen;
  for (int round = 0; round < 300; ++round) {
    const std::string base = random.Rules();
    const std::string staging = random.Rules();
    const std::string production = random.Rules();
    const v1::Grant grant = Load(base + Block(kStaging, staging) + Block(kProduction, production));
    std::map<std::string, v1::Grant> plain = {
        {kStaging, Load(staging)}, {kProduction, Load(production)}, {kThird, Load(base)}};
    for (auto& [account, one] : plain) {
      one.mutable_aws()->mutable_deny_actions()->MergeFrom(grant.aws().deny_actions());
    }
    for (int i = 0; i < 20; ++i) {
      const AwsRequest request = random.Request();
      std::set<std::string> involved(request.accounts.begin(), request.accounts.end());
      involved.insert(request.signer_account);
      for (const AwsBucket& bucket : request.buckets) involved.insert(bucket.owner);
      int expected = 2;
      for (const auto& [account, one] : plain) {
        if (!involved.contains(account) && !involved.contains("")) continue;
        expected = std::min(expected, DecideAwsAction(one, Table(), request).Leniency());
      }
      ASSERT_EQ(DecideAwsAction(grant, Table(), request).Leniency(), expected)
          << request.Action() << "\n"
          << grant.DebugString();
      seen.insert(expected);
    }
  }
  EXPECT_THAT(seen, ElementsAre(0, 1, 2));
}

TEST(AwsAccounts, AGrantThatKeepsAccessIsNeverStricterOnAnyRequest) {
  Generator random;
  std::vector<v1::Grant> grants;
  while (grants.size() < 120) {
    const std::string base = random.Rules();
    const std::string account = random.Pick({kStaging, kProduction, ""});
    grants.push_back(Load(base + (account.empty() ? "" : Block(account, random.Rules()))));
  }
  int kept = 0;
  for (const v1::Grant& before : grants) {
    for (const v1::Grant& after : grants) {
      if (&before == &after || !KeepsAccess(before, after)) continue;
      ++kept;
      for (int i = 0; i < 30; ++i) {
        const AwsRequest request = random.Request();
        ASSERT_GE(DecideAwsAction(after, Table(), request).Leniency(),
                  DecideAwsAction(before, Table(), request).Leniency())
            << request.Action() << "\n"
            << before.DebugString() << after.DebugString();
      }
    }
  }
  EXPECT_GT(kept, 500);
}

}  // namespace
}  // namespace sandy::policy::aws_accounts_test
