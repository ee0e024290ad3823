// Cutting a user off, whatever the policy says.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// The user is cut off even if that cannot be saved or recorded, which the error then says.
absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const Daemon& daemon, const audit::Subject& user,
                                                  const policy::Caller& by);

// Gives the revocation that has ended. NOT_FOUND if there is none.
absl::StatusOr<v1::Revocation> RestoreUser(const Daemon& daemon, uid_t uid,
                                           const policy::Caller& by);

}  // namespace sandy
