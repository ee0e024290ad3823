#include "sandyd/rpc/audit_handlers.h"

#include <algorithm>
#include <climits>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::handlers {
namespace {

constexpr uint32_t kMaxAuditLimit = 10'000;
constexpr size_t kMaxFilterBytes = 1 * kKiB;
constexpr size_t kAuditBatchBytes = 256 * kKiB;
constexpr absl::Duration kFollowInterval = absl::Milliseconds(200);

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
    return absl::OutOfRangeError(
        absl::StrCat("the filters are over ", kMaxFilterBytes, " bytes in all; shorten them"));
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
  // Later searches then depend only on the records that were verified.
  daemon.audit->DiscardIndex();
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
