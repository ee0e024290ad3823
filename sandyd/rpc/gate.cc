#include "sandyd/rpc/gate.h"

#include <unistd.h>

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/grant_snapshot.h"
#include "sandyd/jails/uid_pool.h"
#include "sandyd/maintenance/enforce.h"
#include "sandyd/rpc/accounts.h"

namespace sandy {
namespace {

// More than the largest grant needs for its running and queued runs.
constexpr int kMaxCallsPerUser = 400;
constexpr absl::Duration kLongestDelay = absl::Seconds(5);
// For operators and readers of metrics who have no grant.
constexpr uint32_t kUngrantedConnections = 64;
constexpr uint32_t kUngrantedCallsPerSecond = 500;
// Each of the front's calls also counts against the rate of the user for whom it is made.
constexpr uint32_t kFrontCallsPerSecond = 100'000;
// A user past the audit quota must still be able to stop work. Those calls are recorded too, so
// they are slowed down rather than refused.
constexpr uint32_t kCallsPerSecondPastAuditShare = 10;
constexpr size_t kFewConnections = 4;
// Anyone can connect, so anyone could otherwise fill the audit log's disk.
constexpr int kMaxRefusalRecordsPerMinute = 30;
// Callers with no grant share one quota, because one person may control thousands of uids.
constexpr auto kUngrantedCallers = static_cast<uid_t>(-1);

constexpr const char* kTooManyConnections =
    "you have too many connections to sandyd, under the policy's limits.connections or "
    "host.connections; close some of your clients";

std::string WhyUnnamed(const policy::Caller& caller) {
  if (!caller.sign_in()) {
    return absl::StrCat("no grant in Sandy's policy names user ", caller.Label(),
                        "; an operator can add `users: \"", caller.Label(), "\"` to a grant");
  }
  return absl::StrCat("no grant in Sandy's policy names ", caller.Label(),
                      " or a group in their token; an operator can check the provider's groups "
                      "claim, or add `oidc_subjects: ",
                      Quote(caller.sign_in()->subject), "` to a grant");
}

absl::Status CheckRole(const AdmittedCall& call, RequiredRole need) {
  if (call.policy->IsRevoked(call.caller.uid()))
    return absl::PermissionDeniedError(policy::kRevoked);
  const bool is_front = call.policy->IsFront(call.caller);
  if (need == RequiredRole::kFront) {
    if (is_front) return absl::OkStatus();
    return absl::PermissionDeniedError("only the policy's oidc.front_user can do this");
  }
  const bool reads_metrics = call.policy->MayReadMetrics(call.caller);
  if (need == RequiredRole::kOperator || need == RequiredRole::kMetricsReader) {
    if (call.is_operator || (need == RequiredRole::kMetricsReader && reads_metrics))
      return absl::OkStatus();
    return absl::PermissionDeniedError(
        need == RequiredRole::kOperator
            ? "only root and the policy's operators can do this"
            : "only root, operators and the policy's metrics.readers can read the metrics");
  }
  const bool needs_no_grant =
      (need == RequiredRole::kGrantOrOperator && call.is_operator) ||
      (need == RequiredRole::kGrantOperatorOrAuditor && (call.is_operator || call.is_auditor)) ||
      (need == RequiredRole::kAnyRole &&
       (reads_metrics || is_front || call.is_auditor || call.policy->IsApprover(call.caller)));
  if (call.grant == nullptr && !needs_no_grant) {
    return absl::PermissionDeniedError(
        call.policy->WhyWithheld(call.caller).value_or(WhyUnnamed(call.caller)));
  }
  if (need == RequiredRole::kManageImages && !call.grant->manage_images()) {
    return absl::PermissionDeniedError(
        absl::StrCat("grant \"", call.grant->name(), "\" may not delete or rebuild the shared ",
                     "image; an operator can allow it with: manage_images: true"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<uid_t>> AdmittedCall::Scope(const std::string& user, bool all) const {
  const bool only_self =
      user.empty() ? !all : user == caller.Label() || policy::ParseId(user) == caller.uid();
  if (only_self) return caller.uid();
  if (!is_operator) {
    return absl::PermissionDeniedError(
        "only root and the policy's operators can see or act on other users' work");
  }
  if (user.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const uid_t uid, FindUser(user));
  return uid;
}

absl::StatusOr<uid_t> AdmittedCall::FindUser(const std::string& user) const {
  if (absl::string_view subject = user; absl::ConsumePrefix(&subject, kSubjectPrefix)) {
    return remote_users.FindBySubject(policy->proto().oidc().issuer(), std::string(subject));
  }
  return absl::StartsWith(user, policy::kRemoteLabelPrefix) ? remote_users.FindByName(user)
                                                            : FindLocalUser(user);
}

bool AdmittedCall::HasLostAccess() const {
  const std::shared_ptr<const policy::Policy> now = live.Get();
  if (now == policy) return false;
  return (is_operator && !now->IsOperator(caller)) || (is_auditor && !now->IsAuditor(caller)) ||
         (grant != nullptr && now->GrantFor(caller) == nullptr);
}

absl::Status AdmittedCall::CheckStillAllowed() const {
  if (!HasLostAccess()) return absl::OkStatus();
  return absl::PermissionDeniedError(policy::WhyAccessEnded(*live.Get(), caller));
}

absl::Status Gate::Admit(const policy::Caller& caller, Connections open) {
  const absl::StatusOr<AdmittedCall> call = Authorize(caller, RequiredRole::kAnyRole);
  absl::Status status = call.status();
  if (call.ok()) {
    size_t most = call->grant ? call->grant->limits().connections() : kUngrantedConnections;
    if (call->policy->IsFront(caller)) most = kMaxFrontCalls;
    // Each connection takes two descriptors, and running out of them would break everything.
    const size_t host_most =
        std::min<size_t>(call->policy->proto().host().connections(), sysconf(_SC_OPEN_MAX) / 4);
    if (open.own >= most) {
      status = absl::ResourceExhaustedError("past the grant's limits.connections");
    } else if (!call->is_operator &&
               !policy::HostHasRoom(open.all, host_most, open.own < kFewConnections)) {
      status = absl::ResourceExhaustedError("past the policy's host.connections");
    }
  }
  RecordRefusal(caller, call.ok() ? caller.uid() : kUngrantedCallers, "connect", status);
  if (status.ok()) return status;
  if (call.ok()) return absl::ResourceExhaustedError(kTooManyConnections);
  return absl::PermissionDeniedError(policy_.Get()->WhyWithheld(caller).value_or(kNotNamed));
}

absl::Status Gate::Pass(const policy::Caller& caller, const char* rpc, RequiredRole need,
                        const std::function<absl::Status(const AdmittedCall&)>& handler) {
  absl::Status status = Handle(caller, need, handler);
  // What the front is refused for a remote user is recorded under that user.
  if (status.ok() || (need == RequiredRole::kFront && policy_.Get()->IsFront(caller)))
    return status;
  const bool is_stranger = caller.sign_in() && !HasAnyRole(caller);
  RecordRefusal(caller, is_stranger ? kUngrantedCallers : caller.uid(), rpc, status);
  return status;
}

bool Gate::HasCallsInProgress(uid_t uid) {
  const absl::MutexLock lock(&mutex_);
  const auto usage = usage_.find(uid);
  return usage != usage_.end() && usage->second.calls > 0;
}

absl::StatusOr<AdmittedCall> Gate::Authorize(const policy::Caller& caller,
                                             RequiredRole need) const {
  if (UidPool::IsReserved(caller.uid())) {
    return absl::PermissionDeniedError("this uid is reserved for Sandy's own sandboxes");
  }
  if (policy::IsRemoteUid(caller.uid()) && !caller.sign_in()) {
    return absl::PermissionDeniedError("this uid is reserved for Sandy's remote users");
  }
  const std::shared_ptr<const policy::Policy> policy = policy_.Get();
  AdmittedCall call = {caller,
                       policy_,
                       policy,
                       policy->GrantFor(caller),
                       policy->IsOperator(caller),
                       policy->IsAuditor(caller),
                       remote_users_};
  RETURN_IF_ERROR(CheckRole(call, need));
  return call;
}

absl::StatusOr<absl::Duration> Gate::Enter(uid_t uid, int most_calls, uint32_t per_second) {
  const absl::MutexLock lock(&mutex_);
  Usage& usage = usage_[uid];
  if (usage.calls >= most_calls) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you have ", usage.calls, " calls in progress, which is the limit"));
  }
  if (usage.pace.Delay(per_second, absl::Now()) > kLongestDelay) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "you are making over ", per_second, " calls a second; see limits.calls_per_second"));
  }
  ++usage.calls;
  return usage.pace.Take(per_second, absl::Now());
}

absl::Status Gate::Handle(const policy::Caller& caller, RequiredRole need,
                          const std::function<absl::Status(const AdmittedCall&)>& handler) {
  ASSIGN_OR_RETURN(const AdmittedCall call, Authorize(caller, need));
  uint32_t rate = kUngrantedCallsPerSecond;
  if (call.grant != nullptr) {
    const absl::Status share = CheckAuditQuota(audit_, caller.uid(), call.grant->limits());
    if (need == RequiredRole::kRoomForWork) RETURN_IF_ERROR(share);
    rate = call.grant->limits().calls_per_second();
    if (!share.ok()) rate = std::min(rate, kCallsPerSecondPastAuditShare);
  }
  ASSIGN_OR_RETURN(const absl::Duration delay,
                   need == RequiredRole::kFront
                       ? Enter(caller.uid(), kMaxFrontCalls, kFrontCallsPerSecond)
                       : Enter(caller.uid(), kMaxCallsPerUser, rate));
  // Count the work before checking `draining_`, so that a drain cannot miss it.
  const int work = need == RequiredRole::kRoomForWork || need == RequiredRole::kCallToShim ? 1 : 0;
  working_ += work;
  const absl::Cleanup leave = [&] {
    working_ -= work;
    const absl::MutexLock lock(&mutex_);
    --usage_[caller.uid()].calls;
  };
  if (work > 0 && draining_) {
    return absl::UnavailableError("sandyd is stopping; if it is restarting, try again in a moment");
  }
  absl::SleepFor(delay);
  RETURN_IF_ERROR(call.CheckStillAllowed());
  return handler(call);
}

void Gate::RecordRefusal(const policy::Caller& caller, uid_t budget, const char* rpc,
                         const absl::Status& status) {
  if (!absl::IsPermissionDenied(status) && !absl::IsResourceExhausted(status)) return;
  absl::ReleasableMutexLock lock(&mutex_);
  Usage& usage = usage_[budget];
  if (const absl::Time now = absl::Now(); now - usage.minute_start > absl::Minutes(1)) {
    usage.minute_start = now;
    usage.refusals_this_minute = 0;
  }
  if (usage.refusals_this_minute == kMaxRefusalRecordsPerMinute) return;
  const bool last = ++usage.refusals_this_minute == kMaxRefusalRecordsPerMinute;
  lock.Release();
  const audit::Fields data = {
      {"rpc", rpc},
      {"reason", Message(status)},
      {"note", last ? "further such refusals in this minute are not recorded" : ""}};
  LogIfError(audit_.Append("rpc_refused", {caller.uid(), caller.Label()}, data).status(), rpc);
}

}  // namespace sandy
