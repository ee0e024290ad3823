#include "sandyd/rpc/audit_handlers.h"

#include <algorithm>
#include <climits>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::handlers {
namespace {

constexpr uint32_t kMaxAuditLimit = 10'000;
constexpr size_t kMaxFilterBytes = 1 * kKiB;
constexpr size_t kAuditBatchBytes = 256 * kKiB;
constexpr absl::Duration kFollowInterval = absl::Milliseconds(200);

bool IsSha256(const std::string& text) {
  return text.size() == 64 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

// Batches lines into messages. Add and Flush return false once the caller has disconnected.
class Batcher {
 public:
  explicit Batcher(const std::function<bool(const v1::AuditRecords&)>& send) : send_(send) {}

  bool Add(absl::string_view line) {
    batch_.add_lines(ToValidUtf8(line));
    bytes_ += line.size();
    return bytes_ < kAuditBatchBytes || Flush();
  }

  bool Flush() {
    bytes_ = 0;
    return batch_.lines().empty() || send_(std::exchange(batch_, {}));
  }

 private:
  const std::function<bool(const v1::AuditRecords&)>& send_;
  v1::AuditRecords batch_;
  size_t bytes_ = 0;
};

absl::StatusOr<audit::Filter> FilterOf(const AdmittedCall& call,
                                       const v1::ListAuditRequest& request) {
  ASSIGN_OR_RETURN(const std::optional<uid_t> uid, call.Scope(request.user(), request.all()));
  if (request.limit() > kMaxAuditLimit) {
    return absl::OutOfRangeError(absl::StrCat("the limit can be at most ", kMaxAuditLimit,
                                              "; leave it out to list every record"));
  }
  if (request.ByteSizeLong() > kMaxFilterBytes)
    return absl::OutOfRangeError("a filter is too long");
  audit::Filter filter = {uid,
                          request.session(),
                          request.run_id(),
                          request.type(),
                          request.outcome(),
                          absl::FromUnixMillis(request.since_ms())};
  if (request.until_ms() != 0) filter.until = absl::FromUnixMillis(request.until_ms());
  return filter;
}

}  // namespace

absl::Status ListAudit(const Daemon& daemon, const AdmittedCall& call,
                       const v1::ListAuditRequest& request,
                       const std::function<bool(const v1::AuditRecords&)>& send,
                       const audit::Abandoned& abandoned) {
  ASSIGN_OR_RETURN(const audit::Filter filter, FilterOf(call, request));
  bool scans_in_turn = true;
  const std::function<bool(const v1::AuditRecords&)> send_if_allowed =
      [&](const v1::AuditRecords& batch) {
        const auto write = [&] { return !call.HasLostAccess() && send(batch); };
        return scans_in_turn ? daemon.audit_readers->OutOfTurn(call.caller.uid(), abandoned, write)
                             : write();
      };
  Batcher batcher(send_if_allowed);
  const audit::LineVisitor emit = [&batcher](absl::string_view line) { return batcher.Add(line); };
  ASSIGN_OR_RETURN(audit::Snapshot log, daemon.audit->Read());
  RETURN_IF_ERROR(daemon.audit_readers->InTurn(call.caller.uid(), abandoned, [&] {
    audit::Position from;
    if (request.limit() > 0) {
      ASSIGN_OR_RETURN(from, audit::FindNewest(log, filter, request.limit(), abandoned));
    }
    return audit::Scan(log, from, filter, emit, abandoned);
  }));
  scans_in_turn = false;
  while (batcher.Flush() && request.follow() && !abandoned()) {
    absl::SleepFor(kFollowInterval);
    const audit::Position from = log.end();
    ASSIGN_OR_RETURN(log, daemon.audit->Read());
    // Check after the read, so that no record written after the caller lost access is sent.
    RETURN_IF_ERROR(call.CheckStillAllowed());
    RETURN_IF_ERROR(audit::Scan(log, from, filter, emit, abandoned));
  }
  return call.CheckStillAllowed();
}

absl::StatusOr<v1::AuditRecords> RecordReport(const Daemon& daemon, const AdmittedCall& call,
                                              const v1::RecordReportRequest& request) {
  constexpr size_t kMaxNameBytes = 64;
  if (request.claims().size() > int{kMaxReportClaims}) {
    return absl::OutOfRangeError(
        absl::StrCat("a report can have at most ", kMaxReportClaims, " claims"));
  }
  const uint64_t head = daemon.audit->head().seq;
  bool is_valid = !request.session().empty() && request.session().size() <= kMaxTaskNameBytes &&
                  !request.id().empty() && IsSha256(request.sha256()) &&
                  request.path().size() < PATH_MAX && request.through() <= head &&
                  std::max({request.id().size(), request.kind().size(), request.format().size()}) <=
                      kMaxNameBytes;
  std::vector<std::string> claims;
  for (const v1::ReportClaim& claim : request.claims()) {
    is_valid = is_valid && IsSha256(claim.sha256()) && claim.seq() <= head;
    if (is_valid) claims.push_back(absl::StrCat(claim.seq(), ":", claim.sha256()));
  }
  if (!is_valid) {
    return absl::InvalidArgumentError(
        "a report needs a session and an id, short names, hashes of 64 hex digits, and records "
        "that exist");
  }
  if (!daemon.report_quota->Spend(call.caller.uid(), request.ByteSizeLong(), absl::Now())) {
    return absl::ResourceExhaustedError(
        "your recent reports have used up their share of the audit log; try again in ten minutes");
  }
  audit::Subject subject = call.Subject();
  subject.session = request.session();
  const audit::Fields fields = {
      {"id", request.id()},         {"kind", request.kind()},
      {"format", request.format()}, {"path", request.path()},
      {"sha256", request.sha256()}, {"through", static_cast<int64_t>(request.through())},
      {"claims", std::move(claims)}};
  v1::AuditRecords reply;
  ASSIGN_OR_RETURN(*reply.add_lines(), daemon.audit->AppendAndQuote("report", subject, fields));
  RETURN_IF_ERROR(daemon.audit->Flush());
  return reply;
}

absl::StatusOr<v1::AuditVerdict> VerifyAudit(const Daemon& daemon, const AdmittedCall& call,
                                             const v1::VerifyAuditRequest& request,
                                             const audit::Abandoned& abandoned) {
  if (request.heads().size() > int{kMaxAuditHeads}) {
    return absl::OutOfRangeError(absl::StrCat("at most ", kMaxAuditHeads, " heads can be checked"));
  }
  audit::KeptHeads heads;
  for (const std::string& text : request.heads()) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
    uint64_t seq = 0;
    if (!absl::SimpleAtoi(parts.first, &seq) || seq == 0 || !IsSha256(parts.second)) {
      return absl::InvalidArgumentError(Quote(text) + " is not a head, which is SEQ:HASH");
    }
    heads.emplace(seq, absl::AsciiStrToLower(parts.second));
  }
  audit::Verdict verdict;
  RETURN_IF_ERROR(daemon.audit_readers->InTurn(call.caller.uid(), abandoned, [&] {
    ASSIGN_OR_RETURN(verdict, daemon.audit_checker->Check(heads, abandoned));
    return absl::OkStatus();
  }));
  v1::AuditVerdict reply;
  reply.set_ok(verdict.problem.empty());
  reply.set_records(verdict.intact);
  reply.set_expired(verdict.expired);
  reply.set_head(ToValidUtf8(verdict.verified.hash));
  reply.set_problem(ToValidUtf8(verdict.problem));
  for (const audit::Break& found : verdict.breaks) reply.add_breaks(ToValidUtf8(found.Describe()));
  return reply;
}

}  // namespace sandy::handlers
