#include "sandyd/maintenance/reload.h"

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "policy/unknown_actions.h"
#include "sandyd/maintenance/enforce.h"

namespace sandy {
namespace {

// Makes `next` the current policy, keeping the existing revocations.
EndedWork PutInForce(const Daemon& daemon, const policy::Policy& next) {
  const absl::MutexLock lock(&daemon.policy_mutex);
  const std::vector<policy::AccountName> names = next.Names();
  daemon.names->ForgetAllBut(names);
  daemon.policy->Set(
      next.With({daemon.names->Poll(names), daemon.policy->Get()->accounts().revoked}));
  return EndWhatIsNotAllowed(daemon);
}

bool Differ(const google::protobuf::Message& a, const google::protobuf::Message& b) {
  return a.SerializeAsString() != b.SerializeAsString();
}

// Applies changed settings, and returns a warning for each that could not be applied.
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
  for (std::string& warning : WebhookWarnings(next)) warnings.push_back(std::move(warning));
  if (Differ(last.network(), next.network())) daemon.servers->RetireAll();
  if (Differ(last.network(), next.network()) || Differ(last.warm(), next.warm())) {
    daemon.pool->RetireAll();
  }
  return warnings;
}

}  // namespace

std::vector<std::string> WarnOfUnknownActions(const Daemon& daemon) {
  const auto image = daemon.images->Acquire();
  const auto table = image.ok() ? daemon.images->AwsTable(**image) : image.status();
  if (!table.ok()) return {};
  std::vector<std::string> warnings =
      policy::UnknownActionWarnings(daemon.policy->Get()->proto(), **table);
  for (const std::string& warning : warnings) LogAs(Severity::kWarning, warning);
  return warnings;
}

absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who) {
  const absl::MutexLock lock(&daemon.reload_mutex);
  const absl::StatusOr<policy::Policy> next = ReadPolicy(daemon.policy_path, *daemon.names);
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
  const EndedWork ended = PutInForce(daemon, *next);
  reply.set_ended_runs(ended.runs);
  reply.set_ended_servers(ended.servers);
  reply.mutable_warnings()->Assign(next->warnings().begin(), next->warnings().end());
  for (const std::string& warning : ApplySettings(daemon, last->proto(), next->proto())) {
    LogAs(Severity::kWarning, warning);
    reply.add_warnings(warning);
  }
  for (const std::string& warning : WarnOfUnknownActions(daemon)) reply.add_warnings(warning);
  LogAs(Severity::kNotice, "reloaded the policy", {{"SANDY_POLICY_SHA256", reply.sha256()}});
  return reply;
}

}  // namespace sandy
