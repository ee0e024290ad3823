// The RPCs about revoked users. Each has passed the gate as an operator's.
#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const Daemon& daemon, const AdmittedCall& call,
                                                  const std::string& user);
absl::StatusOr<v1::Revocation> RestoreUser(const Daemon& daemon, const AdmittedCall& call,
                                           const std::string& user);
absl::StatusOr<v1::ListRevocationsResponse> ListRevocations(const Daemon& daemon);

}  // namespace sandy::handlers
