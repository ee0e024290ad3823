// The RPCs on the audit log. Each has passed the gate.
#pragma once

#include <functional>

#include "sandyd/audit/query.h"
#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

absl::Status ListAudit(const Daemon& daemon, const AdmittedCall& call,
                       const v1::ListAuditRequest& request,
                       const std::function<bool(const v1::AuditRecords&)>& send,
                       const audit::Abandoned& abandoned);

absl::StatusOr<v1::AuditVerdict> VerifyAudit(const Daemon& daemon, const AdmittedCall& call,
                                             const v1::VerifyAuditRequest& request,
                                             const audit::Abandoned& abandoned);

}  // namespace sandy::handlers
