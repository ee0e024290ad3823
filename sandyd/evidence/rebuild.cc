// The part of EvidenceStore that makes receipts from the audit log, for runs that were interrupted
// or that an earlier release recorded.

#include "sandyd/audit/chain.h"
#include "sandyd/evidence/evidence_store.h"

namespace sandy {
namespace {

ReceiptRow RowOfStart(const audit::Envelope& start, ReceiptRow model) {
  absl::Time at;
  absl::ParseTime(absl::RFC3339_full, start.at, &at, nullptr);
  model.run_id = std::string(start.run);
  model.script = std::string(start.Text("script"));
  model.started_at_ms = absl::ToUnixMillis(at);
  return model;
}

}  // namespace

absl::Status EvidenceStore::Rebuild(audit::Filter filter, const ReceiptRow& model,
                                    const std::vector<ReceiptRow>& not_signed,
                                    const audit::Abandoned& abandoned) {
  const absl::MutexLock one_at_a_time(&rebuild_mutex_);
  std::map<std::string, RunEvidence> open;
  // Liveness is checked first, since a run gets its envelope before it stops being live.
  const auto begin = [&](const ReceiptRow& row) -> absl::Status {
    if (open.contains(row.run_id) || IsLive(row.run_id)) return absl::OkStatus();
    RETURN_IF_ERROR(receipts_.Add(row));
    ASSIGN_OR_RETURN(const ReceiptRow stored, receipts_.Find(row.run_id));
    if (stored.envelope.empty()) {
      open.try_emplace(row.run_id, folder_, stored, v1::Grant(), std::make_shared<BodyUsage>(),
                       disk_);
    }
    return absl::OkStatus();
  };
  for (const ReceiptRow& row : not_signed) RETURN_IF_ERROR(begin(row));

  absl::Status failure;
  const audit::LineVisitor visit = [&](absl::string_view line) {
    const absl::StatusOr<audit::Envelope> record = audit::ReadIntact(line);
    if (!record.ok()) return true;
    if (record->type == "run_start") failure.Update(begin(RowOfStart(*record, model)));
    const auto run = open.find(model.is_gather() ? model.run_id : std::string(record->run));
    if (run == open.end()) return failure.ok();
    run->second.AddRecord(line);
    if (record->type == "run_end" || record->type == "session_end") {
      failure.Update(Sign(run->second, /*rebuilt=*/true));
      open.erase(run);
    }
    return failure.ok();
  };
  ASSIGN_OR_RETURN(const audit::Snapshot log, audit_.Read());
  filter.uses_index = false;  // A receipt that missed a record could never be corrected.
  const absl::Status scanned = audit::Scan(log, {}, filter, visit, abandoned);
  RETURN_IF_ERROR(failure);
  RETURN_IF_ERROR(scanned);
  for (auto& [id, run] : open) RETURN_IF_ERROR(Sign(run, /*rebuilt=*/true));
  return absl::OkStatus();
}

}  // namespace sandy
