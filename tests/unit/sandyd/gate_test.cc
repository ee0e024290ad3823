#include "sandyd/rpc/gate.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/jails/uid_pool.h"
#include "sandyd/store/store.h"
#include "tests/support/scratch.h"
#include "tests/unit/sandyd/policies.h"

namespace sandy::gate_test {
namespace {

using Code = absl::StatusCode;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr uid_t kRoot = 0;
constexpr uid_t kOperator = 21010;
constexpr uid_t kReader = 21011;
constexpr uid_t kStranger = 21012;

class GateTest : public testing::Test {
 protected:
  void Load(const std::string& text, std::set<uid_t> revoked = {}) {
    policy_.Set(PolicyFrom(
        absl::StrCat(text, "operators: '", kOperator, "' metrics { readers: '", kReader, "' }"),
        std::move(revoked)));
  }

  // Runs `body` as the handler, and checks that it runs only if the call is allowed.
  Code Call(uid_t uid, RequiredRole need,
            const std::function<void(const AdmittedCall&)>& body = nullptr) {
    bool handled = false;
    const absl::Status status =
        gate_.Pass(CallerWith(uid), "SomeRpc", need, [&](const AdmittedCall& call) {
          handled = true;
          if (body) body(call);
          return absl::OkStatus();
        });
    EXPECT_EQ(handled, status.ok()) << status;
    return status.code();
  }

  Code Connect(uid_t uid, size_t own = 0, size_t all = 0) {
    return gate_.Admit(CallerWith(uid), {.own = own, .all = all}).code();
  }

  std::vector<std::string> RecordedRefusals() const {
    std::vector<std::string> lines =
        absl::StrSplit(ReadFile(folder_ / "audit.jsonl", 4 * kMiB).value(), '\n');
    std::erase_if(lines, [](const std::string& line) {
      return line.find(R"("type":"rpc_refused")") == std::string::npos;
    });
    return lines;
  }

  Scratch folder_;
  policy::LivePolicy policy_{PolicyFrom("")};
  std::unique_ptr<audit::Log> audit_ = audit::Log::Open(folder_.path()).value();
  std::unique_ptr<Store> store_ = Store::Open(folder_ / "sandy.db").value();
  Homes homes_{folder_.path()};
  RemoteUsers remote_users_{store_->remote_users(), homes_, *audit_};
  Gate gate_{policy_, *audit_, remote_users_};
};

TEST_F(GateTest, EachRoleAdmitsItsHoldersAndNobodyElse) {
  Load(GrantText(kAlice) + GrantText(kBob, "manage_images: true"));
  const std::map<RequiredRole, std::set<uid_t>> holders = {
      {RequiredRole::kGrantOrOperator, {kAlice, kBob, kOperator, kRoot}},
      {RequiredRole::kGrant, {kAlice, kBob}},
      {RequiredRole::kRoomForWork, {kAlice, kBob}},
      {RequiredRole::kManageImages, {kBob}},
      {RequiredRole::kOperator, {kOperator, kRoot}},
      {RequiredRole::kMetricsReader, {kOperator, kRoot, kReader}},
  };
  for (const uid_t uid : {kAlice, kBob, kOperator, kRoot, kReader, kStranger}) {
    for (const auto& [role, uids] : holders) {
      EXPECT_EQ(Call(uid, role), uids.contains(uid) ? Code::kOk : Code::kPermissionDenied)
          << "uid " << uid << ", role " << static_cast<int>(role);
    }
  }
}

TEST_F(GateTest, OnlyACallerWithSomeRoleMayConnect) {
  Load(GrantText(kAlice));
  for (const uid_t uid : {kAlice, kOperator, kRoot, kReader}) EXPECT_EQ(Connect(uid), Code::kOk);
  EXPECT_EQ(Connect(kStranger), Code::kPermissionDenied);
}

TEST_F(GateTest, RevocationTakesAwayEveryRole) {
  Load(GrantText(kAlice) + GrantText(kBob), /*revoked=*/{kAlice, kOperator});
  EXPECT_EQ(Connect(kAlice), Code::kPermissionDenied);
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrant), Code::kPermissionDenied);
  EXPECT_EQ(Call(kOperator, RequiredRole::kOperator), Code::kPermissionDenied);
  EXPECT_EQ(Call(kBob, RequiredRole::kGrant), Code::kOk);
  EXPECT_EQ(Call(kRoot, RequiredRole::kOperator), Code::kOk);
}

TEST_F(GateTest, AJailsUidIsRefusedThoughItIsInAGrantedGroup) {
  constexpr gid_t kTeam = 21500;
  Load(absl::StrCat("grant { name: 'team' groups: '", kTeam, "' backends: NATIVE }"));
  const auto connect = [&](uid_t uid) {
    return gate_.Admit({uid, kTeam, std::nullopt, {{kTeam}}}, {}).code();
  };
  const std::unique_ptr<UidPool> jail_uids = UidPool::Reserve().value();
  EXPECT_EQ(connect(*jail_uids->Acquire().value()), Code::kPermissionDenied);
  EXPECT_EQ(connect(kAlice), Code::kOk);
}

TEST_F(GateTest, OnlyAnOperatorActsOnOtherUsersWork) {
  Load(GrantText(kAlice));
  const auto as_alice = [](const AdmittedCall& call) {
    EXPECT_EQ(call.Scope("", /*all=*/false).value(), kAlice);
    EXPECT_EQ(call.Scope(absl::StrCat(kAlice), false).value(), kAlice);
    EXPECT_EQ(call.Scope(absl::StrCat(kBob), false).status().code(), Code::kPermissionDenied);
    EXPECT_EQ(call.Scope("", /*all=*/true).status().code(), Code::kPermissionDenied);
  };
  const auto as_operator = [](const AdmittedCall& call) {
    EXPECT_EQ(call.Scope(absl::StrCat(kBob), false).value(), kBob);
    EXPECT_EQ(call.Scope("", /*all=*/true).value(), std::nullopt);
  };
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrantOrOperator, as_alice), Code::kOk);
  EXPECT_EQ(Call(kOperator, RequiredRole::kGrantOrOperator, as_operator), Code::kOk);
}

TEST_F(GateTest, ACallInProgressLosesAccessWithItsGrantButNotWithAPartOfIt) {
  const std::string one_host = "egress { host: 'a.test' }";
  Load(GrantText(kAlice, one_host));
  const auto across_reloads = [&](const AdmittedCall& call) {
    Load(GrantText(kAlice));
    EXPECT_EQ(call.CheckStillAllowed().code(), Code::kOk);
    Load(GrantText(kBob, one_host));
    EXPECT_EQ(call.CheckStillAllowed().code(), Code::kPermissionDenied);
  };
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrant, across_reloads), Code::kOk);
}

TEST_F(GateTest, ConnectionsAreLimitedForEachUser) {
  Load(GrantText(kAlice, "limits { connections: 6 }"));
  EXPECT_EQ(Connect(kAlice, /*own=*/5, /*all=*/5), Code::kOk);
  EXPECT_EQ(Connect(kAlice, /*own=*/6, /*all=*/6), Code::kResourceExhausted);
  EXPECT_THAT(RecordedRefusals(), ElementsAre(HasSubstr("limits.connections")));
}

TEST_F(GateTest, TheHostsLastConnectionsAreForUsersWithFewAndForOperators) {
  Load(GrantText(kAlice) + "host { connections: 16 }");
  EXPECT_EQ(Connect(kAlice, /*own=*/4, /*all=*/11), Code::kOk);
  EXPECT_EQ(Connect(kAlice, /*own=*/4, /*all=*/12), Code::kResourceExhausted);
  EXPECT_EQ(Connect(kAlice, /*own=*/3, /*all=*/15), Code::kOk);
  EXPECT_EQ(Connect(kAlice, /*own=*/0, /*all=*/16), Code::kResourceExhausted);
  EXPECT_EQ(Connect(kOperator, /*own=*/4, /*all=*/16), Code::kOk);
}

TEST_F(GateTest, CallsInProgressAreLimitedForEachUser) {
  Load(GrantText(kAlice) + GrantText(kBob));
  // Each handler makes the next call, so all of them are in progress at once.
  int in_progress = 0;
  std::function<void(const AdmittedCall&)> nest = [&](const AdmittedCall&) {
    if (++in_progress < 400) {
      EXPECT_EQ(Call(kAlice, RequiredRole::kGrant, nest), Code::kOk);
      return;
    }
    EXPECT_TRUE(gate_.HasCallsInProgress(kAlice));
    EXPECT_EQ(Call(kAlice, RequiredRole::kGrant), Code::kResourceExhausted);
    EXPECT_EQ(Call(kBob, RequiredRole::kGrant), Code::kOk);
  };
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrant, nest), Code::kOk);
  EXPECT_FALSE(gate_.HasCallsInProgress(kAlice));
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrant), Code::kOk);
}

TEST_F(GateTest, AUserPastTheAuditQuotaStartsNoWorkButCanMakeOtherCalls) {
  const std::string quota = "limits { audit_mb_per_hour: 1 }";
  Load(GrantText(kAlice, quota) + GrantText(kBob, quota));
  EXPECT_EQ(Call(kAlice, RequiredRole::kRoomForWork), Code::kOk);
  Code work = Code::kOk;
  Code other = Code::kOk;
  // The count starts again on the hour, in which case the quota is used up a second time.
  for (int attempt = 0; attempt < 2 && audit_->BytesThisHour(kAlice) < kMiB; ++attempt) {
    for (int i = 0; i < 512; ++i) {
      ASSERT_TRUE(audit_->Append("event", {kAlice}, {{"text", std::string(2 * kKiB, 'x')}}).ok());
    }
    work = Call(kAlice, RequiredRole::kRoomForWork);
    other = Call(kAlice, RequiredRole::kGrant);
  }
  EXPECT_EQ(work, Code::kResourceExhausted);
  EXPECT_EQ(other, Code::kOk);
  EXPECT_EQ(Call(kBob, RequiredRole::kRoomForWork), Code::kOk);
}

TEST_F(GateTest, ADrainSeesWorkInProgressAndRefusesOnlyNewWork) {
  Load(GrantText(kAlice));
  const auto drain = [&](const AdmittedCall&) {
    gate_.Drain();
    EXPECT_TRUE(gate_.HasWorkInProgress());
  };
  EXPECT_EQ(Call(kAlice, RequiredRole::kRoomForWork, drain), Code::kOk);
  EXPECT_EQ(Call(kAlice, RequiredRole::kRoomForWork), Code::kUnavailable);
  EXPECT_EQ(Call(kAlice, RequiredRole::kGrant), Code::kOk);
  EXPECT_FALSE(gate_.HasWorkInProgress());
}

TEST_F(GateTest, RecordsItsOwnRefusalsAndAHandlersButNoOtherResult) {
  Load(GrantText(kAlice));
  const auto answer_with = [&](const absl::Status& answer) {
    EXPECT_EQ(gate_.Pass(CallerWith(kAlice), "SomeRpc", RequiredRole::kGrant,
                         [&](const AdmittedCall&) { return answer; }),
              answer);
  };
  answer_with(absl::OkStatus());
  answer_with(absl::NotFoundError("no such session"));
  EXPECT_THAT(RecordedRefusals(), IsEmpty());

  answer_with(absl::PermissionDeniedError("not that back end"));
  EXPECT_EQ(Call(kAlice, RequiredRole::kOperator), Code::kPermissionDenied);
  const auto of_alice = AllOf(HasSubstr(R"("uid":21001,)"), HasSubstr(R"("rpc":"SomeRpc")"));
  EXPECT_THAT(RecordedRefusals(), ElementsAre(AllOf(of_alice, HasSubstr("not that back end")),
                                              AllOf(of_alice, HasSubstr("operators"))));
}

TEST_F(GateTest, StrangersShareOneQuotaOfRecordsAndEachUserHasTheirOwn) {
  Load(GrantText(kAlice) + GrantText(kBob));
  for (uid_t i = 0; i < 40; ++i) EXPECT_EQ(Connect(kStranger + i), Code::kPermissionDenied);
  const std::vector<std::string> recorded = RecordedRefusals();
  ASSERT_THAT(recorded, SizeIs(30));
  EXPECT_THAT(recorded[28], Not(HasSubstr("are not recorded")));
  EXPECT_THAT(recorded[29], HasSubstr("are not recorded"));

  for (int i = 0; i < 40; ++i) Call(kAlice, RequiredRole::kOperator);
  EXPECT_THAT(RecordedRefusals(), SizeIs(60));
  Call(kBob, RequiredRole::kOperator);
  EXPECT_THAT(RecordedRefusals(), SizeIs(61));
}

}  // namespace
}  // namespace sandy::gate_test
