// Cutting a user off, whatever the policy says.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// Access is revoked even if the revocation cannot be saved or audited. The error then says so.
absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const Daemon& daemon, const audit::Subject& user,
                                                  const policy::Caller& by);

// Lifts the user's revocation and returns it. NOT_FOUND if there is none.
absl::StatusOr<v1::Revocation> RestoreUser(const Daemon& daemon, uid_t uid,
                                           const policy::Caller& by);

}  // namespace sandy
