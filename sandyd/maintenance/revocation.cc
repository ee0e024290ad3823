#include "sandyd/maintenance/revocation.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/maintenance/enforce.h"

namespace sandy {
namespace {

void SetRevoked(const Daemon& daemon, uid_t uid, bool revoked)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(daemon.policy_mutex) {
  const std::shared_ptr<const policy::Policy> policy = daemon.policy->Get();
  policy::Accounts accounts = policy->accounts();
  if (revoked) {
    accounts.revoked.insert(uid);
  } else {
    accounts.revoked.erase(uid);
  }
  daemon.policy->Set(policy->With(std::move(accounts)));
}

// The operator may have been revoked while this call waited for the policy mutex.
absl::Status CheckStillOperator(const Daemon& daemon, const policy::Caller& caller)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(daemon.policy_mutex) {
  if (daemon.policy->Get()->IsOperator(caller)) return absl::OkStatus();
  return absl::PermissionDeniedError("you are no longer an operator");
}

absl::Status Record(const Daemon& daemon, const char* type, const audit::Subject& user,
                    const policy::Caller& by, audit::Fields fields) {
  fields.insert(fields.begin(), {{"by", by.Label()}, {"byUid", int64_t{by.uid()}}});
  RETURN_IF_ERROR(daemon.audit->Append(type, user, fields).status());
  return daemon.audit->Flush();
}

}  // namespace

absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const Daemon& daemon, const audit::Subject& user,
                                                  const policy::Caller& by) {
  if (user.uid == 0) {
    return absl::InvalidArgumentError(
        "root cannot be revoked, as it must be able to restore others; to stop root's scripts, "
        "take it out of the policy's grants");
  }
  v1::Revocation revocation;
  revocation.set_uid(user.uid);
  revocation.set_user(ToValidUtf8(user.user));
  revocation.set_revoked_by(ToValidUtf8(by.Label()));
  revocation.set_revoked_at_ms(NowMs());

  // Revoke access before writing anything, so that a slow or full disk cannot delay it.
  const absl::MutexLock lock(&daemon.policy_mutex);
  RETURN_IF_ERROR(CheckStillOperator(daemon, by));
  SetRevoked(daemon, user.uid, true);
  const EndedWork ended = EndWhatIsNotAllowed(daemon, user.uid);
  const absl::StatusOr<v1::Revocation> saved = daemon.store->revocations().Add(revocation);
  const absl::Status recorded =
      Record(daemon, "user_revoke", user, by,
             {{"endedRuns", int64_t{ended.runs}}, {"endedServers", int64_t{ended.servers}}});
  LogAs(Severity::kNotice, absl::StrCat(by.Label(), " revoked user ", user.user));
  RETURN_IF_ERROR(Annotate(saved.status(),
                           "the user is cut off, but only until sandyd restarts; revoke them again "
                           "once this is fixed"));
  RETURN_IF_ERROR(Annotate(recorded, "the user is revoked, but the audit log does not say so"));

  v1::RevokeUserResponse reply;
  *reply.mutable_revocation() = *saved;
  reply.set_ended_runs(ended.runs);
  reply.set_ended_servers(ended.servers);
  return reply;
}

absl::StatusOr<v1::Revocation> RestoreUser(const Daemon& daemon, uid_t uid,
                                           const policy::Caller& by) {
  const absl::MutexLock lock(&daemon.policy_mutex);
  RETURN_IF_ERROR(CheckStillOperator(daemon, by));
  if (!daemon.policy->Get()->IsRevoked(uid)) {
    return absl::NotFoundError(
        absl::StrCat("uid ", uid, " is not revoked; `sandyctl user revoked` lists those who are"));
  }
  // A revocation that could not be saved has no row.
  v1::Revocation revocation;
  revocation.set_uid(uid);
  revocation.set_user(absl::StrCat(uid));
  ASSIGN_OR_RETURN(const std::vector<v1::Revocation> saved, daemon.store->revocations().List());
  if (const auto row = std::ranges::find(saved, uid, &v1::Revocation::uid); row != saved.end()) {
    revocation = *row;
  }

  // Restore access last, so that it is never restored without an audit record.
  RETURN_IF_ERROR(Record(daemon, "user_restore", {uid, revocation.user()}, by, {}));
  RETURN_IF_ERROR(daemon.store->revocations().Remove(uid));
  SetRevoked(daemon, uid, false);
  LogAs(Severity::kNotice, absl::StrCat(by.Label(), " restored user ", revocation.user()));
  return revocation;
}

}  // namespace sandy
