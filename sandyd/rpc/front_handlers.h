// The calls that sandy-mcp-http makes for remote users. `front` has passed the gate as the policy's
// oidc.front_user. The user whom it names then passes the gate too, as any caller does.
#pragma once

#include <functional>

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

absl::StatusOr<v1::FrontSettings> GetFrontSettings(const Daemon& daemon, const Gate& gate,
                                                   const AdmittedCall& front);

absl::Status CallShim(const Daemon& daemon, Gate& gate, const AdmittedCall& front,
                      const v1::ShimCall& request,
                      const std::function<bool(const v1::ShimData&)>& send,
                      const std::function<bool()>& has_left);

absl::StatusOr<v1::RemoteApprovalsReply> HandleRemoteApprovals(
    const Daemon& daemon, Gate& gate, const AdmittedCall& front,
    const v1::RemoteApprovalsRequest& request, const std::function<bool()>& has_left);

absl::StatusOr<v1::FindHomeReply> FindHome(const Daemon& daemon, Gate& gate,
                                           const AdmittedCall& front,
                                           const v1::FindHomeRequest& request);

}  // namespace sandy::handlers
