#include "sandyd/evidence/evidence_store.h"

#include <unistd.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/evidence/signed_text.h"

namespace sandy {
namespace {

constexpr int64_t kMaxRunsInReport = 20'000;
constexpr int64_t kSessionlessReceiptsKept = 1000;
constexpr int64_t kRowsChangedAtOnce = 500;  // Bounded, since a change blocks the database.
constexpr absl::Duration kLongestSigning = absl::Seconds(60);

}  // namespace

absl::StatusOr<std::shared_ptr<RunEvidence>> EvidenceStore::Begin(const ReceiptRow& row,
                                                                  const v1::Grant& grant) {
  ASSIGN_OR_RETURN(std::shared_ptr<BodyUsage> usage, RefreshUsage(row.uid));
  // Under one lock, so that no reader takes the new row for that of an interrupted run.
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(receipts_.Add(row));
  live_[row.run_id] = {row.session_id, /*has_ended=*/false};
  return std::make_shared<RunEvidence>(folder_, row, grant, std::move(usage), disk_);
}

void EvidenceStore::NoteEnd(const RunEvidence& run) {
  const absl::MutexLock lock(&mutex_);
  live_[run.row().run_id].has_ended = true;
}

void EvidenceStore::SignReceipt(RunEvidence& run) {
  const ReceiptRow& row = run.row();
  LogIfError(Sign(run, /*rebuilt=*/false), "sign the receipt of " + row.run_id);
  run.ReleaseUsage();
  {
    const absl::MutexLock lock(&mutex_);
    live_.erase(row.run_id);
    signed_.SignalAll();
  }
  if (!row.session.empty()) return;
  const auto forgotten = receipts_.ForgetSessionless(row.uid, kSessionlessReceiptsKept);
  LogIfError(forgotten.ok() ? RemoveFiles(*forgotten, /*records_too=*/true) : forgotten.status(),
             "forget old receipts");
}

void EvidenceStore::Abandon(const RunEvidence& run) {
  const absl::MutexLock lock(&mutex_);
  LogIfError(receipts_.Remove(run.row().run_id), "forget a run that did not start");
  live_.erase(run.row().run_id);
}

absl::Status EvidenceStore::Sign(RunEvidence& run, bool rebuilt) {
  const ReceiptRow& row = run.row();
  ASSIGN_OR_RETURN(RunEvidence::Totals totals, run.Finish());
  v1::Statement statement =
      StatementAbout(evidence::kRecordsSubject, totals.records_sha256, evidence::kRunPredicate);
  v1::RunReceipt& receipt = *statement.mutable_predicate()->mutable_receipt();
  receipt.set_run(row.run_id);
  receipt.set_session(row.session);
  receipt.set_uid(row.uid);
  receipt.set_user(row.user);
  receipt.set_is_gather(row.is_gather());
  receipt.set_records(totals.records);
  receipt.set_signed_at(FormatTimestamp(absl::Now()));
  receipt.set_rebuilt(rebuilt);
  ASSIGN_OR_RETURN(const std::string envelope, key_.Sign(statement));
  // An interrupted run may have left bodies, which count like any others.
  for (const auto part : {v1::ReadEvidenceRequest::INPUTS, v1::ReadEvidenceRequest::BODIES}) {
    if (const auto file = rebuilt ? OpenPart(row, part) : absl::NotFoundError(""); file.ok()) {
      totals.body_bytes += lseek(file->get(), 0, SEEK_END);
    }
  }
  RETURN_IF_ERROR(receipts_.SaveEnvelope(row.run_id, envelope, totals.body_bytes));
  return RefreshUsage(row.uid).status();
}

void EvidenceStore::AwaitReceipts(const std::string& run_id, int64_t session_id) {
  const absl::MutexLock lock(&mutex_);
  signed_.WaitFor(&mutex_, kLongestSigning, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::ranges::none_of(live_, [&](const auto& entry) {
      const auto& [id, run] = entry;
      return run.has_ended && (id == run_id || (session_id != 0 && run.session_id == session_id));
    });
  });
}

bool EvidenceStore::IsLive(const std::string& run_id) {
  const absl::MutexLock lock(&mutex_);
  return live_.contains(run_id);
}

absl::StatusOr<std::vector<ReceiptRow>> EvidenceStore::OfSession(
    const StoredSession& session, const audit::Abandoned& abandoned) {
  AwaitReceipts("", session.id);
  ASSIGN_OR_RETURN(std::vector<ReceiptRow> rows,
                   receipts_.OfSession(session.id, kMaxRunsInReport + 1));
  std::vector<ReceiptRow> not_signed;
  std::ranges::copy_if(rows, std::back_inserter(not_signed), [this](const ReceiptRow& row) {
    return row.envelope.empty() && !IsLive(row.run_id);
  });
  ASSIGN_OR_RETURN(const bool is_old, receipts_.LacksReceipts(session.id));
  if (is_old || !not_signed.empty()) {
    const v1::Session& info = session.info;
    const audit::Filter filter = {.uid = info.uid(),
                                  .session = info.name(),
                                  .since = absl::FromUnixMillis(info.created_at_ms())};
    const ReceiptRow model = {
        .uid = info.uid(), .user = info.user(), .session = info.name(), .session_id = session.id};
    RETURN_IF_ERROR(Rebuild(filter, model, not_signed, abandoned));
    RETURN_IF_ERROR(receipts_.NoteHasReceipts(session.id));
    ASSIGN_OR_RETURN(rows, receipts_.OfSession(session.id, kMaxRunsInReport + 1));
  }
  if (std::ssize(rows) <= kMaxRunsInReport) return rows;
  return absl::OutOfRangeError(absl::StrCat("the session has more than ", kMaxRunsInReport,
                                            " runs, which is too many for a report"));
}

absl::StatusOr<ReceiptRow> EvidenceStore::OfRun(const std::string& run_id,
                                                const audit::Abandoned& abandoned) {
  AwaitReceipts(run_id, 0);
  ASSIGN_OR_RETURN(ReceiptRow row, receipts_.Find(run_id));
  if (!row.envelope.empty() || IsLive(run_id)) return row;
  const audit::Filter filter = {
      .uid = row.uid, .session = row.session, .run = row.is_gather() ? "" : run_id};
  RETURN_IF_ERROR(Rebuild(filter, row, {row}, abandoned));
  return receipts_.Find(run_id);
}

absl::StatusOr<UniqueFd> EvidenceStore::OpenPart(const ReceiptRow& row,
                                                 v1::ReadEvidenceRequest::Part part) const {
  return Open(EvidencePath(folder_, row.run_id, part), O_RDONLY);
}

absl::Status EvidenceStore::RemoveBodiesOfSession(int64_t session_id) {
  AwaitReceipts("", session_id);
  ASSIGN_OR_RETURN(const Receipts::RunIds ids, receipts_.WithBodiesInSession(session_id));
  return RemoveBodies(ids, "deleted");
}

absl::Status EvidenceStore::RemoveBodiesOfGather(const std::string& id) {
  if (IsLive(id)) return absl::FailedPreconditionError("the gather has not ended yet");
  return RemoveBodies({id}, "deleted");
}

// The files go first, so that a crash leaves none that nothing would remove later.
absl::Status EvidenceStore::RemoveBodies(const Receipts::RunIds& ids, const std::string& why) {
  RETURN_IF_ERROR(RemoveFiles(ids, /*records_too=*/false));
  for (const std::string& id : ids) RETURN_IF_ERROR(receipts_.NoteRemoved(id, why));
  return absl::OkStatus();
}

absl::Status EvidenceStore::SignInterrupted() {
  ASSIGN_OR_RETURN(const std::vector<ReceiptRow> rows, receipts_.Unsigned());
  for (const ReceiptRow& row : rows) RETURN_IF_ERROR(OfRun(row.run_id, nullptr).status());
  return absl::OkStatus();
}

absl::Status EvidenceStore::ExpireBodies(absl::Time before) {
  while (true) {
    ASSIGN_OR_RETURN(const auto ids,
                     receipts_.WithBodiesBefore(absl::ToUnixMillis(before), kRowsChangedAtOnce));
    if (ids.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(RemoveBodies(ids, "expired"));
  }
}

absl::Status EvidenceStore::ForgetBefore(absl::Time time) {
  while (true) {
    ASSIGN_OR_RETURN(const auto ids,
                     receipts_.ForgetBefore(absl::ToUnixMillis(time), kRowsChangedAtOnce));
    if (ids.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(RemoveFiles(ids, /*records_too=*/true));
  }
}

absl::Status EvidenceStore::RemoveFiles(const Receipts::RunIds& ids, bool records_too) {
  using Request = v1::ReadEvidenceRequest;
  absl::Status removed;
  for (const std::string& id : ids) {
    for (const auto part : {Request::INPUTS, Request::BODIES, Request::RECORDS}) {
      if (part == Request::RECORDS && !records_too) continue;
      const std::string path = EvidencePath(folder_, id, part);
      if (unlink(path.c_str()) < 0 && errno != ENOENT) removed.Update(ErrnoError("remove " + path));
    }
  }
  return removed;
}

absl::StatusOr<std::shared_ptr<BodyUsage>> EvidenceStore::RefreshUsage(uid_t uid) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<BodyUsage>& usage = usage_[uid];
  if (!usage) usage = std::make_shared<BodyUsage>();
  ASSIGN_OR_RETURN(usage->stored, receipts_.BodyBytes(uid));
  return usage;
}

}  // namespace sandy
