#include "policy/accounts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/name_resolver.h"
#include "policy/parse.h"

namespace sandy::policy::accounts_test {
namespace {

using Kind = AccountName::Kind;
using State = ResolvedId::State;
using testing::ElementsAre;
using testing::HasSubstr;

Policy Sample(Accounts accounts) {
  PolicyParser parser;
  EXPECT_TRUE(parser
                  .Add("p.txtpb", R"(operators: "interns"  metrics { readers: "interns" }
      grant { name: "first"  users: "1"  backends: NATIVE }
      grant { name: "strict"  users: "dana"  users: "2"  groups: "interns"  backends: NATIVE }
      grant { name: "broad"  groups: "100"  backends: NATIVE })")
                  .ok());
  return std::move(parser).Finish().With(std::move(accounts));
}

AccountIds Ids(std::optional<ResolvedId> dana, std::optional<ResolvedId> interns) {
  AccountIds ids;
  if (dana) ids[{Kind::kUser, "dana"}] = *dana;
  if (interns) ids[{Kind::kGroup, "interns"}] = *interns;
  return ids;
}

Caller Staff(uid_t uid, std::optional<std::string> name, gid_t also = 100) {
  return {uid, 100, std::move(name), {{100}, {also}}};
}

TEST(Accounts, NobodyPassesAGrantThatMayBeTheirs) {
  const AccountIds both = Ids({{5}}, {{50}});
  const AccountIds no_user = Ids({}, {{50}});
  const AccountIds no_group = Ids({{5}}, {});
  const AccountIds remembered = Ids({{5, State::kRemembered}}, {{50, State::kRemembered}});
  const AccountIds expired = Ids({{5, State::kExpired}}, {{50, State::kExpired}});
  struct Case {
    AccountIds ids;
    Caller caller;
    const char* outcome;
  };
  const char* const user_doubt = R"(grant "strict" names user "dana", which does not resolve)";
  const char* const group_doubt = R"(grant "strict" names group "interns", which does not resolve)";
  int row = 0;
  for (const Case& each : std::vector<Case>{{both, Staff(5, {}), "gets strict"},
                                            {both, Staff(6, {}, 50), "gets strict"},
                                            {both, Staff(6, {}), "gets broad"},
                                            {both, Staff(6, "dana"), "resolves to another uid"},
                                            {both, Caller(6, 6, "bo", {{6}}), "not named"},
                                            {{}, Staff(1, {}), "gets first"},
                                            {{}, Staff(2, {}), "gets strict"},
                                            {no_user, Staff(5, {}), user_doubt},
                                            {no_user, Staff(5, "dana"), user_doubt},
                                            {no_user, Staff(5, "Dana@corp.example"), user_doubt},
                                            {no_user, Staff(5, R"(CORP\dana)"), user_doubt},
                                            {no_user, Staff(6, "bo"), "gets broad"},
                                            {no_user, Staff(6, {}, 50), "gets strict"},
                                            {no_group, Staff(6, "bo"), group_doubt},
                                            {no_group, Staff(5, {}), "gets strict"},
                                            {remembered, Staff(5, {}), "gets strict"},
                                            {remembered, Staff(6, {}, 50), "gets strict"},
                                            {remembered, Staff(6, {}), "gets broad"},
                                            {expired, Staff(5, {}), user_doubt},
                                            {expired, Staff(6, {}, 50), group_doubt},
                                            {expired, Staff(6, {}), "gets broad"}}) {
    const Policy policy = Sample({each.ids});
    const v1::Grant* const grant = policy.GrantFor(each.caller);
    const std::optional<std::string> why = policy.WhyWithheld(each.caller);
    EXPECT_FALSE(grant != nullptr && why) << row;
    EXPECT_THAT(grant ? "gets " + grant->name() : why.value_or("not named"),
                HasSubstr(each.outcome))
        << row;
    ++row;
  }
}

TEST(Accounts, AnOperatorNeedsAnIdThatStillCountsAndNoRevocation) {
  const Caller caller = Staff(6, "bo", 50);
  EXPECT_TRUE(Sample({Ids({}, {{50, State::kRemembered}})}).IsOperator(caller));
  for (const Accounts& accounts :
       std::vector<Accounts>{{}, {Ids({}, {{50, State::kExpired}})}, {Ids({}, {{50}}), {6}}}) {
    const Policy policy = Sample(accounts);
    EXPECT_FALSE(policy.IsOperator(caller));
    EXPECT_FALSE(policy.MayReadMetrics(caller));
    EXPECT_EQ(policy.GrantFor(caller), nullptr);
  }
}

TEST(Accounts, AnIdCountsForAnHourAfterItWasLastConfirmed) {
  EXPECT_EQ(StateOfId(true, std::chrono::minutes(59)), State::kCurrent);
  EXPECT_EQ(StateOfId(false, std::chrono::minutes(59)), State::kRemembered);
  EXPECT_EQ(StateOfId(false, std::chrono::minutes(61)), State::kExpired);
  EXPECT_EQ(StateOfId(true, std::chrono::minutes(61)), State::kExpired) << "the next lookup hangs";
}

TEST(Accounts, OnlyNamesAreLookedUpAndEachUseIsWarnedOf) {
  EXPECT_THAT(Sample({}).Names(),
              ElementsAre(AccountName{Kind::kGroup, "interns"}, AccountName{Kind::kUser, "dana"}));
  EXPECT_THAT(Sample({Ids({{5}}, {{50}})}).NameWarnings(), testing::IsEmpty());
  EXPECT_THAT(Sample({Ids({{5}}, {})}).NameWarnings(),
              ElementsAre(HasSubstr(R"(operators: group "interns" does not resolve)"),
                          HasSubstr("nobody gets a later grant"), HasSubstr("metrics.readers: ")));
}

TEST(NameResolver, GivesTheIdsOfTheNamesThatExist) {
  const AccountName user = {Kind::kUser, "root"};
  const AccountName group = {Kind::kGroup, "root"};
  EXPECT_EQ(NameResolver().Resolve({user, group, {Kind::kGroup, "sandy-no-such-group"}}),
            (AccountIds{{user, {0}}, {group, {0}}}));
}

}  // namespace
}  // namespace sandy::policy::accounts_test
