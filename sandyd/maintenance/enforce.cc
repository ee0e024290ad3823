#include "sandyd/maintenance/enforce.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

void LogChanges(const policy::Policy& last, const policy::Policy& next) {
  const std::vector<std::string> known = last.NameWarnings();
  for (const std::string& warning : next.NameWarnings()) {
    if (std::ranges::count(known, warning) == 0) LogAs(Severity::kWarning, warning);
  }
  for (const auto& [name, resolved] : next.accounts().ids) {
    if (resolved.state != policy::ResolvedId::State::kCurrent) continue;
    const auto before = last.accounts().ids.find(name);
    if (before != last.accounts().ids.end() && before->second == resolved) continue;
    LogAs(Severity::kNotice, absl::StrCat(name.Describe(), " now resolves to ", resolved.id));
  }
}

void RefreshNames(const Daemon& daemon) ABSL_EXCLUSIVE_LOCKS_REQUIRED(daemon.policy_mutex) {
  const std::shared_ptr<const policy::Policy> last = daemon.policy->Get();
  policy::AccountIds ids = daemon.names->Poll(last->Names());
  if (ids == last->accounts().ids) return;
  daemon.policy->Set(last->With({std::move(ids), last->accounts().revoked}));
  LogChanges(*last, *daemon.policy->Get());
}

}  // namespace

EndedWork EndWhatIsNotAllowed(const Daemon& daemon, std::optional<uid_t> only) {
  const std::shared_ptr<const policy::Policy> policy = daemon.policy->Get();
  std::map<uid_t, QuotaOwner> payers;
  const auto objection = [&](policy::GrantTracker& tracker) -> std::optional<v1::RunResult> {
    const policy::GrantSnapshot& snapshot = tracker.start();
    if (only && snapshot.caller.uid() != *only) return std::nullopt;
    if (const absl::Status allowed = tracker.CheckStillAllowed(); !allowed.ok()) {
      return MakeResult(v1::RunResult::KILLED, allowed.message());
    }
    const QuotaOwner& quota_owner = payers[snapshot.caller.uid()] = {
        snapshot.caller.uid(), policy->GrantFor(snapshot.caller)->limits()};
    const absl::Status share = CheckAuditQuota(*daemon.audit, quota_owner.uid, quota_owner.limits);
    if (share.ok()) return std::nullopt;
    return MakeResult(v1::RunResult::LIMIT_EXCEEDED, share.message());
  };
  EndedWork ended;
  ended.runs = daemon.runs->queue().StopDisallowed([&](policy::GrantTracker& tracker) {
    std::optional<v1::RunResult> result = objection(tracker);
    const auto payer = payers.find(tracker.start().caller.uid());
    if (result || payer == payers.end()) return result;
    const absl::Status room = daemon.homes->CheckRoom(tracker.start().caller, payer->second.limits);
    if (!room.ok()) result = MakeResult(v1::RunResult::LIMIT_EXCEEDED, room.message());
    return result;
  });
  ended.servers = daemon.servers->StopWhere([&](policy::GrantTracker& tracker) {
    return objection(tracker).value_or(v1::RunResult()).detail();
  });
  for (const auto& [uid, quota_owner] : payers) daemon.jailer->LimitUser(quota_owner);
  daemon.pool->RetireOutdated();
  // After a failure here, no approval can be used until this has succeeded.
  daemon.approvals->CloseOutdated().IgnoreError();
  return ended;
}

void EnforcePolicy(const Daemon& daemon) {
  const absl::MutexLock lock(&daemon.policy_mutex);
  RefreshNames(daemon);
  EndWhatIsNotAllowed(daemon);
}

absl::Status CheckAuditQuota(const audit::Log& audit, uid_t user, const v1::Limits& limits) {
  if (audit.BytesThisHour(user) < limits.audit_mb_per_hour() * kMiB) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "your work has added ", limits.audit_mb_per_hour(), " MB to the audit log, which is the ",
      "grant's limits.audit_mb_per_hour; try again when the next hour (UTC) starts"));
}

}  // namespace sandy
