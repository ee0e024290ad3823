#include "sandyd/upkeep/reload.h"

#include <map>

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

// Needs the reload mutex, so that no work is judged by a policy older than its own.
void EndWhatIsNotAllowed(const Daemon& daemon, v1::ReloadPolicyResponse& ended) {
  const std::shared_ptr<const policy::Policy> policy = daemon.policy->Get();
  std::map<uid_t, Payer> payers;
  const auto objection = [&](const policy::Mandate& mandate) -> std::optional<v1::RunResult> {
    if (!mandate.HoldsUnder(*policy)) {
      return MakeResult(v1::RunResult::KILLED, policy::kLapsedMandate);
    }
    const Payer& payer = payers[mandate.caller.uid()] = {
        mandate.caller.uid(), policy->GrantFor(mandate.caller)->limits()};
    const absl::Status share = CheckAuditShare(*daemon.audit, payer.uid, payer.limits);
    if (share.ok()) return std::nullopt;
    return MakeResult(v1::RunResult::LIMIT_EXCEEDED, share.message());
  };
  ended.set_ended_runs(daemon.runs->queue().StopObjected(objection));
  ended.set_ended_servers(daemon.servers->StopWhere([&](const policy::Mandate& mandate) {
    return objection(mandate).value_or(v1::RunResult()).detail();
  }));
  for (const auto& [uid, payer] : payers) daemon.jailer->LimitUser(payer);
  daemon.pool->RetireOutdated();
}

bool Differ(const google::protobuf::Message& a, const google::protobuf::Message& b) {
  return a.SerializeAsString() != b.SerializeAsString();
}

// Gives what could not be applied.
std::vector<std::string> ApplySettings(const Daemon& daemon, const v1::Policy& last,
                                       const v1::Policy& next) {
  std::vector<std::string> warnings;
  const auto needs_restart = [&warnings](const char* block, bool changed) {
    if (!changed) return;
    warnings.push_back(absl::StrCat("the change to `", block, "` waits for a restart of sandyd"));
  };
  needs_restart("docker", Differ(daemon.first_policy.docker(), next.docker()));
  needs_restart("microvm", Differ(daemon.first_policy.microvm(), next.microvm()));
  needs_restart("image", Differ(daemon.first_policy.image(), next.image()));
  if (const absl::Status limited = daemon.jailer->LimitHost(next.host()); !limited.ok()) {
    warnings.push_back(absl::StrCat("running jails are in the way of the host's new limits (",
                                    limited.message(), "); reload again when it is quieter"));
  }
  if (Differ(last.network(), next.network())) daemon.servers->RetireAll();
  if (Differ(last.network(), next.network()) || Differ(last.warm(), next.warm())) {
    daemon.pool->RetireAll();
  }
  return warnings;
}

}  // namespace

absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who) {
  const std::lock_guard lock(*daemon.reload_mutex);
  const absl::StatusOr<policy::Policy> next = ReadPolicy(daemon.policy_path);
  v1::ReloadPolicyResponse reply;
  if (next.ok()) reply.set_sha256(Sha256Of(*next));
  const audit::Fields fields = {{"outcome", next.ok() ? "ok" : "failed"},
                                {"policySha256", reply.sha256()},
                                {"error", Message(next.status())}};
  absl::Status ready = next.status();
  ready.Update(daemon.audit->Append("policy_reload", who, fields).status());
  ready = Annotate(ready, "the policy in force stays");
  LogIfError(ready, "reload");
  RETURN_IF_ERROR(ready);

  const std::shared_ptr<const policy::Policy> last = daemon.policy->Get();
  daemon.backends->EnableGranted(next->proto());
  daemon.policy->Set(*next);
  EndWhatIsNotAllowed(daemon, reply);
  reply.mutable_warnings()->Assign(next->warnings().begin(), next->warnings().end());
  for (const std::string& warning : ApplySettings(daemon, last->proto(), next->proto())) {
    LogAs(Severity::kWarning, warning);
    reply.add_warnings(warning);
  }
  LogAs(Severity::kNotice, "reloaded the policy", {{"SANDY_POLICY_SHA256", reply.sha256()}});
  return reply;
}

void EnforcePolicy(const Daemon& daemon) {
  const std::lock_guard lock(*daemon.reload_mutex);
  v1::ReloadPolicyResponse ended;
  EndWhatIsNotAllowed(daemon, ended);
}

absl::Status CheckAuditShare(const audit::Log& audit, uid_t user, const v1::Limits& limits) {
  if (audit.BytesThisHour(user) < limits.audit_mb_per_hour() * kMiB) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "your work has added ", limits.audit_mb_per_hour(), " MB to the audit log, which is the ",
      "grant's limits.audit_mb_per_hour; try again when the next hour (UTC) starts"));
}

}  // namespace sandy
