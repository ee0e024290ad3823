// The RPCs for receipts and reports. Each has passed the gate.
#pragma once

#include <functional>

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

absl::Status ListReceipts(const Daemon& daemon, const AdmittedCall& call,
                          const v1::ListReceiptsRequest& request,
                          const std::function<bool(const v1::ReceiptList&)>& send,
                          const audit::Abandoned& abandoned);

absl::Status ReadEvidence(const Daemon& daemon, const AdmittedCall& call,
                          const v1::ReadEvidenceRequest& request,
                          const std::function<bool(const v1::EvidenceChunk&)>& send,
                          const audit::Abandoned& abandoned);

absl::StatusOr<v1::SessionContents::Withdrawal> WithdrawEvidence(
    const Daemon& daemon, const AdmittedCall& call, const v1::WithdrawEvidenceRequest& request);

absl::StatusOr<v1::RecordedReport> RecordReport(const Daemon& daemon, const AdmittedCall& call,
                                                const v1::RecordReportRequest& request,
                                                const audit::Abandoned& abandoned);

bool IsOwnGather(const Daemon& daemon, uid_t caller, const std::string& id);
// Removes the bodies of a gather for which IsOwnGather holds.
absl::StatusOr<v1::Session> DeleteGather(const Daemon& daemon, const AdmittedCall& call,
                                         const std::string& id);

}  // namespace sandy::handlers
