#include "client/evidence/source.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/evidence/not_kept.h"
#include "lib/evidence/signed_text.h"

namespace sandy::evidence {
namespace {

constexpr size_t kMaxRecordBytes = 2 * kMiB;

absl::Status Altered(const Source::Run& run, absl::string_view what) {
  return absl::DataLossError(
      absl::StrCat(what, " of run ", Printable(run.run()), " is not what was signed"));
}

}  // namespace

absl::StatusOr<std::string> Source::ReadEnvelope(const Run& run) {
  ASSIGN_OR_RETURN(std::string envelope, FetchEnvelope(run));
  if (Sha256Hex(envelope) != run.receipt_sha256()) return Altered(run, "the receipt");
  return envelope;
}

absl::StatusOr<SignedStatement> Source::ReadReceipt(const Run& run) {
  ASSIGN_OR_RETURN(const std::string envelope, ReadEnvelope(run));
  ASSIGN_OR_RETURN(SignedStatement receipt, SignedStatement::Parse(envelope, kRunPredicate));
  if (receipt.statement.predicate().receipt().run() != run.run())
    return Altered(run, "the receipt");
  return receipt;
}

absl::Status Source::ForEachRecord(const Run& run, const RecordVisitor& visit) {
  ASSIGN_OR_RETURN(const SignedStatement receipt, ReadReceipt(run));
  Sha256 hash;
  std::string line;
  size_t number = 0;
  const auto take = [&](absl::string_view piece) {
    hash.Update(piece);
    for (size_t end = 0; (end = piece.find('\n')) != absl::string_view::npos;
         piece.remove_prefix(end + 1)) {
      line.append(piece.data(), end);
      ++number;
      const absl::StatusOr<AuditRecord> record = AuditRecord::Parse(line);
      if (!record.ok()) return Altered(run, absl::StrCat("record ", number));
      RETURN_IF_ERROR(visit(line, *record));
      line.clear();
    }
    line.append(piece.data(), piece.size());
    return line.size() <= kMaxRecordBytes ? absl::OkStatus()
                                          : Altered(run, absl::StrCat("record ", number + 1));
  };
  RETURN_IF_ERROR(FetchRecords(run, take));
  return hash.FinishHex() == receipt.subject_sha256() ? absl::OkStatus()
                                                      : Altered(run, "the list of records");
}

absl::StatusOr<std::string> Source::ReadBody(const Run& run, Kind kind, const std::string& sha256) {
  if (!IsSha256(sha256)) return absl::NotFoundError("it was not kept");
  ASSIGN_OR_RETURN(std::string body, FetchBody(run, kind, sha256));
  if (Sha256Hex(body) != sha256) return Altered(run, "the body " + sha256);
  return body;
}

absl::StatusOr<v1::RunInputs> Source::ReadInputs(const Run& run, const std::string& sha256) {
  ASSIGN_OR_RETURN(const std::string json, ReadBody(run, Kind::kInput, sha256));
  v1::RunInputs inputs;
  RETURN_IF_ERROR(ParseJsonText(json, inputs));
  return inputs;
}

std::string ExplainNotKept(const std::string& word) {
  if (word == kSwitchedOff) return "the grant has keep_bodies: false";
  if (word == kNoSession) return "the run had no session";
  if (word == kOverQuota) return "the grant's limits.evidence_mb was used up";
  if (word == kDiskFull) return "sandyd had no room for it";
  if (word == kTooLarge) return "it is too large";
  if (word == kUnmasked) return "it was not masked";
  return Quote(word);
}

}  // namespace sandy::evidence
