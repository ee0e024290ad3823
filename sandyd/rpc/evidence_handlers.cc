#include "sandyd/rpc/evidence_handlers.h"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/evidence/signed_text.h"

namespace sandy::handlers {
namespace {

using Part = v1::ReadEvidenceRequest;

constexpr size_t kEvidenceChunkBytes = 1 * kMiB;
constexpr int kReceiptsInBatch = 200;
constexpr size_t kMaxReasonBytes = 2000;
constexpr size_t kMaxWithdrawals = 1000;
constexpr size_t kMaxReportNameBytes = 64;

struct Listing {
  v1::SessionContents contents;
  std::vector<ReceiptRow> rows;
  int64_t session_id = 0;
  std::string report_envelope;
};

absl::Status NoEvidenceOf(absl::string_view what, const std::string& name) {
  return absl::NotFoundError(
      absl::StrCat("sandyd has no receipt of the ", what, " ", Quote(name), " that you may read"));
}

// Operators can read the audit log, and so also receipts, but not code, bodies or output.
bool MayRead(const AdmittedCall& call, uid_t owner, Part::Part part) {
  return owner == call.caller.uid() || call.is_auditor ||
         (call.is_operator && part == Part::RECORDS);
}

// Records an auditor's look at another user's work, which may go ahead only if this succeeds.
absl::Status RecordLook(const Daemon& daemon, const AdmittedCall& call,
                        const v1::SessionContents& of, const std::string& run_id,
                        const std::string& part) {
  if (of.uid() == call.caller.uid() || !call.is_auditor) return absl::OkStatus();
  const audit::Fields fields = {{"owner", of.user()},
                                {"ownerUid", int64_t{of.uid()}},
                                {"ofSession", of.session()},
                                {"ofRun", run_id},
                                {"part", part}};
  RETURN_IF_ERROR(daemon.audit->Append("evidence_read", call.Subject(), fields).status());
  return daemon.audit->Flush();
}

void AddRuns(Listing& listing) {
  for (const ReceiptRow& row : listing.rows) {
    v1::SessionContents::Run& run = *listing.contents.add_runs();
    run.set_run(row.run_id);
    run.set_script(row.script);
    if (!row.envelope.empty()) run.set_receipt_sha256(Sha256Hex(row.envelope));
  }
}

Listing ListingOf(ReceiptRow row) {
  Listing listing;
  listing.contents.set_session(row.session);
  listing.contents.set_uid(row.uid);
  listing.contents.set_user(row.user);
  listing.contents.set_is_gather(row.is_gather());
  listing.rows.push_back(std::move(row));
  AddRuns(listing);
  return listing;
}

// Another user's run is NOT_FOUND, exactly as if it did not exist.
absl::StatusOr<ReceiptRow> FindRun(const Daemon& daemon, const AdmittedCall& call,
                                   const std::string& id, Part::Part part,
                                   const audit::Abandoned& abandoned) {
  const absl::StatusOr<ReceiptRow> row = daemon.store->receipts().Find(id);
  if (absl::IsNotFound(row.status()) || (row.ok() && !MayRead(call, row->uid, part)))
    return NoEvidenceOf("run", id);
  RETURN_IF_ERROR(row.status());
  return daemon.evidence->OfRun(id, abandoned);
}

absl::StatusOr<Listing> ListSession(const Daemon& daemon, uid_t owner, const std::string& name,
                                    const audit::Abandoned& abandoned) {
  if (IsOwnGather(daemon, owner, name)) {
    ASSIGN_OR_RETURN(ReceiptRow row, daemon.evidence->OfRun(name, abandoned));
    return ListingOf(std::move(row));
  }
  ASSIGN_OR_RETURN(const SessionName parsed, SessionName::Parse(name));
  ASSIGN_OR_RETURN(const StoredSession session, daemon.store->FindSession(owner, parsed));
  Listing listing = {.session_id = session.id};
  listing.contents.set_session(name);
  listing.contents.set_uid(owner);
  listing.contents.set_user(session.info.user());
  ASSIGN_OR_RETURN(listing.rows, daemon.evidence->OfSession(session, abandoned));
  AddRuns(listing);
  ASSIGN_OR_RETURN(const auto withdrawals, daemon.store->receipts().Withdrawals(session.id));
  listing.contents.mutable_withdrawals()->Assign(withdrawals.begin(), withdrawals.end());
  return listing;
}

absl::StatusOr<Listing> ListReport(const Daemon& daemon, const AdmittedCall& call,
                                   const std::string& id) {
  absl::StatusOr<ReportRow> report = daemon.store->receipts().FindReport(id);
  if (absl::IsNotFound(report.status()) ||
      (report.ok() && !MayRead(call, report->contents.uid(), Part::RECORDS))) {
    return NoEvidenceOf("report", id);
  }
  RETURN_IF_ERROR(report.status());
  Listing listing = {.contents = std::move(report->contents),
                     .report_envelope = std::move(report->envelope)};
  for (const v1::SessionContents::Run& run : listing.contents.runs()) {
    if (run.receipt_sha256().empty()) continue;
    absl::StatusOr<ReceiptRow> row = daemon.store->receipts().Find(run.run());
    if (absl::IsNotFound(row.status())) return NoEvidenceOf("report", id);
    ASSIGN_OR_RETURN(listing.rows.emplace_back(), std::move(row));
  }
  return listing;
}

absl::StatusOr<Listing> List(const Daemon& daemon, const AdmittedCall& call,
                             const v1::ListReceiptsRequest& request,
                             const audit::Abandoned& abandoned) {
  if (!request.report_id().empty()) return ListReport(daemon, call, request.report_id());
  if (!request.run_id().empty()) {
    ASSIGN_OR_RETURN(ReceiptRow row,
                     FindRun(daemon, call, request.run_id(), Part::RECORDS, abandoned));
    return ListingOf(std::move(row));
  }
  AdmittedCall reader = call;
  reader.is_operator |= call.is_auditor;
  ASSIGN_OR_RETURN(const std::optional<uid_t> owner, reader.Scope(request.user(), /*all=*/false));
  return ListSession(daemon, owner.value(), request.session(), abandoned);
}

std::string VersionOf(const v1::SessionContents& contents) {
  return Sha256Hex(contents.SerializeAsString());
}

absl::Status SendFile(int file, const std::function<bool(const v1::EvidenceChunk&)>& send) {
  for (v1::EvidenceChunk chunk;;) {
    std::string& data = *chunk.mutable_data();
    data.resize(kEvidenceChunkBytes);
    const ssize_t count = read(file, data.data(), data.size());
    if (count <= 0) return Sys(count, "read a run's evidence");
    data.resize(count);
    if (!send(chunk)) return absl::CancelledError("the client left");
  }
}

// Returns the claims as the audit log lists them.
absl::StatusOr<std::vector<std::string>> CheckReport(const v1::RecordReportRequest& request,
                                                     uint64_t head) {
  if (request.claims().size() > int{kMaxReportClaims}) {
    return absl::OutOfRangeError(
        absl::StrCat("a report can have at most ", kMaxReportClaims, " claims"));
  }
  bool is_valid = !request.session().empty() && request.session().size() <= kMaxTaskNameBytes &&
                  !request.id().empty() && IsSha256(request.sha256()) &&
                  request.path().size() < PATH_MAX && request.through() <= head &&
                  std::max({request.id().size(), request.kind().size(), request.format().size()}) <=
                      kMaxReportNameBytes;
  std::vector<std::string> claims;
  for (const v1::ReportClaim& claim : request.claims()) {
    is_valid = is_valid && IsSha256(claim.sha256()) && claim.seq() <= head;
    if (is_valid) claims.push_back(absl::StrCat(claim.seq(), ":", claim.sha256()));
  }
  if (is_valid) return claims;
  return absl::InvalidArgumentError(
      "a report needs a session and an id, short names, hashes of 64 hex digits, and records that "
      "exist");
}

}  // namespace

absl::Status ListReceipts(const Daemon& daemon, const AdmittedCall& call,
                          const v1::ListReceiptsRequest& request,
                          const std::function<bool(const v1::ReceiptList&)>& send,
                          const audit::Abandoned& abandoned) {
  ASSIGN_OR_RETURN(Listing listing, List(daemon, call, request, abandoned));
  RETURN_IF_ERROR(call.CheckStillAllowed());
  RETURN_IF_ERROR(RecordLook(daemon, call, listing.contents, request.run_id(), "receipts"));
  v1::ReceiptList batch;
  batch.set_contents_version(VersionOf(listing.contents));
  *batch.mutable_contents() = std::move(listing.contents);
  batch.set_report_envelope(std::move(listing.report_envelope));
  bool present = send(std::exchange(batch, {}));
  for (ReceiptRow& row : listing.rows) {
    if (row.envelope.empty()) continue;
    v1::ReceiptList::Receipt& receipt = *batch.add_receipts();
    receipt.set_run(row.run_id);
    receipt.set_envelope(std::move(row.envelope));
    receipt.set_removed(row.removed);
    if (batch.receipts_size() == kReceiptsInBatch)
      present = present && send(std::exchange(batch, {}));
  }
  return present && send(batch) ? absl::OkStatus() : absl::CancelledError("the client left");
}

absl::Status ReadEvidence(const Daemon& daemon, const AdmittedCall& call,
                          const v1::ReadEvidenceRequest& request,
                          const std::function<bool(const v1::EvidenceChunk&)>& send,
                          const audit::Abandoned& abandoned) {
  const Part::Part part = request.part();
  if (part == Part::PART_UNSPECIFIED || !Part::Part_IsValid(part))
    return absl::InvalidArgumentError("name a part to read");
  ASSIGN_OR_RETURN(const ReceiptRow row, FindRun(daemon, call, request.run_id(), part, abandoned));
  RETURN_IF_ERROR(RecordLook(daemon, call, ListingOf(row).contents, row.run_id,
                             absl::AsciiStrToLower(Part::Part_Name(part))));
  const auto send_if_allowed = [&](const v1::EvidenceChunk& chunk) {
    return !call.HasLostAccess() && send(chunk);
  };
  if (part == Part::OUTPUT) {
    const auto send_event = [&](const v1::RunEvent& event) {
      v1::EvidenceChunk chunk;
      *chunk.mutable_event() = event;
      return send_if_allowed(chunk);
    };
    return daemon.runs->Attach(row.uid, row.run_id,
                               {.send = send_event, .has_left = abandoned, .until = absl::Now()});
  }
  if (row.envelope.empty()) return absl::FailedPreconditionError("the run has not ended yet");
  if (!row.removed.empty() && part != Part::RECORDS) return absl::OkStatus();
  const absl::StatusOr<UniqueFd> file = daemon.evidence->OpenPart(row, part);
  if (absl::IsNotFound(file.status())) return absl::OkStatus();
  RETURN_IF_ERROR(file.status());
  return SendFile(file->get(), send_if_allowed);
}

absl::StatusOr<v1::SessionContents::Withdrawal> WithdrawEvidence(
    const Daemon& daemon, const AdmittedCall& call, const v1::WithdrawEvidenceRequest& request) {
  const std::string reason = Displayable(request.reason());
  if (request.id().empty() || request.id().size() > kMaxReportNameBytes ||
      Printable(request.id()) != request.id() || reason.empty() ||
      reason.size() > kMaxReasonBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "give an evidence entry's id, and a reason of at most ", kMaxReasonBytes, " bytes"));
  }
  ASSIGN_OR_RETURN(const SessionName name, SessionName::Parse(request.session()));
  ASSIGN_OR_RETURN(const StoredSession session, daemon.store->FindSession(call.caller.uid(), name));
  ASSIGN_OR_RETURN(const auto earlier, daemon.store->receipts().Withdrawals(session.id));
  // Repeating a withdrawal changes nothing, so that a retried call is harmless.
  const auto same = std::ranges::find(earlier, request.id(), &v1::SessionContents::Withdrawal::id);
  if (same != earlier.end()) return *same;
  if (earlier.size() >= kMaxWithdrawals) {
    return absl::OutOfRangeError(
        absl::StrCat("a session can have at most ", kMaxWithdrawals, " withdrawn findings"));
  }
  v1::SessionContents::Withdrawal withdrawal;
  withdrawal.set_id(request.id());
  withdrawal.set_reason(reason);
  withdrawal.set_at(FormatTimestamp(absl::Now()));
  audit::Subject subject = call.Subject();
  subject.session = name.str();
  RETURN_IF_ERROR(
      daemon.audit->Append("evidence_withdraw", subject, {{"id", request.id()}, {"reason", reason}})
          .status());
  RETURN_IF_ERROR(daemon.store->receipts().Withdraw(session.id, withdrawal));
  return withdrawal;
}

absl::StatusOr<v1::RecordedReport> RecordReport(const Daemon& daemon, const AdmittedCall& call,
                                                const v1::RecordReportRequest& request,
                                                const audit::Abandoned& abandoned) {
  ASSIGN_OR_RETURN(std::vector<std::string> claims, CheckReport(request, daemon.audit->head().seq));
  ASSIGN_OR_RETURN(Listing listing,
                   ListSession(daemon, call.caller.uid(), request.session(), abandoned));
  if (request.contents_version() != VersionOf(listing.contents)) {
    return absl::AbortedError("the session changed while its report was being written; try again");
  }
  // The contents are stored twice, once inside the envelope.
  if (!daemon.report_quota->Spend(call.caller.uid(),
                                  request.ByteSizeLong() + 2 * listing.contents.ByteSizeLong(),
                                  absl::Now())) {
    return absl::ResourceExhaustedError(
        "your recent reports have used up their share of the audit log; try again in ten minutes");
  }
  v1::Statement statement =
      StatementAbout("report", absl::AsciiStrToLower(request.sha256()), evidence::kReportPredicate);
  v1::ReportReceipt& receipt = *statement.mutable_predicate()->mutable_report();
  receipt.set_id(request.id());
  receipt.set_format(request.format());
  receipt.set_signed_at(FormatTimestamp(absl::Now()));
  *receipt.mutable_contents() = listing.contents;
  v1::RecordedReport reply;
  ASSIGN_OR_RETURN(*reply.mutable_envelope(), daemon.host_key->Sign(statement));

  audit::Subject subject = call.Subject();
  subject.session = request.session();
  const audit::Fields fields = {
      {"id", request.id()},         {"kind", request.kind()},
      {"format", request.format()}, {"path", request.path()},
      {"sha256", request.sha256()}, {"through", static_cast<int64_t>(request.through())},
      {"claims", std::move(claims)}};
  ASSIGN_OR_RETURN(*reply.mutable_record(),
                   daemon.audit->AppendAndQuote("report", subject, fields));
  RETURN_IF_ERROR(daemon.audit->Flush());
  RETURN_IF_ERROR(daemon.store->receipts().SaveReport(
      request.id(), listing.session_id, {std::move(listing.contents), reply.envelope()}));
  return reply;
}

bool IsOwnGather(const Daemon& daemon, uid_t caller, const std::string& id) {
  const absl::StatusOr<ReceiptRow> row = daemon.store->receipts().Find(id);
  return row.ok() && row->is_gather() && row->uid == caller;
}

absl::StatusOr<v1::Session> DeleteGather(const Daemon& daemon, const AdmittedCall& call,
                                         const std::string& id) {
  audit::Subject subject = call.Subject();
  subject.session = id;
  RETURN_IF_ERROR(daemon.audit->Append("session_delete", subject, {{"by", subject.user}}).status());
  RETURN_IF_ERROR(daemon.evidence->RemoveBodiesOfGather(id));
  v1::Session deleted;
  deleted.set_name(id);
  deleted.set_uid(subject.uid);
  deleted.set_user(subject.user);
  return deleted;
}

}  // namespace sandy::handlers
