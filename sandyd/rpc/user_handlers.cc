#include "sandyd/rpc/user_handlers.h"

#include <algorithm>

#include <absl/strings/strip.h>

#include "sandyd/maintenance/revocation.h"
#include "sandyd/rpc/accounts.h"

namespace sandy::handlers {

absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const Daemon& daemon, const AdmittedCall& call,
                                                  const std::string& user) {
  // A person must be revocable on a host that they have not come to yet.
  if (absl::string_view subject = user; absl::ConsumePrefix(&subject, kSubjectPrefix)) {
    RETURN_IF_ERROR(daemon.remote_users->RegisterSubject(std::string(subject), *call.policy));
  }
  ASSIGN_OR_RETURN(const uid_t uid, call.FindUser(user));
  if (const std::optional<RemoteUserRow> remote = daemon.remote_users->Find(uid)) {
    return sandy::RevokeUser(daemon, {uid, remote->label}, call.caller);
  }
  const std::string label = policy::ParseId(user) ? LabelOf(uid) : user;
  return sandy::RevokeUser(daemon, {uid, label}, call.caller);
}

absl::StatusOr<v1::Revocation> RestoreUser(const Daemon& daemon, const AdmittedCall& call,
                                           const std::string& user) {
  absl::StatusOr<uid_t> uid = call.FindUser(user);
  if (!uid.ok()) {
    // Accept the name stored with the revocation, so that this works even if the account is gone.
    ASSIGN_OR_RETURN(const std::vector<v1::Revocation> all, daemon.store->revocations().List());
    if (std::ranges::count(all, user, &v1::Revocation::user) != 1) return uid.status();
    uid = std::ranges::find(all, user, &v1::Revocation::user)->uid();
  }
  return sandy::RestoreUser(daemon, *uid, call.caller);
}

absl::StatusOr<v1::ListRevocationsResponse> ListRevocations(const Daemon& daemon) {
  ASSIGN_OR_RETURN(const std::vector<v1::Revocation> all, daemon.store->revocations().List());
  v1::ListRevocationsResponse reply;
  reply.mutable_revocations()->Assign(all.begin(), all.end());
  return reply;
}

}  // namespace sandy::handlers
