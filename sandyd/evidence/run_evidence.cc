#include "sandyd/evidence/run_evidence.h"

#include <sys/stat.h>
#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/evidence/not_kept.h"

namespace sandy {
namespace {

using Part = v1::ReadEvidenceRequest;

// Small, since a piece is compressed while the audit log is locked.
constexpr size_t kRecordsPieceBytes = 64 * kKiB;

}  // namespace

std::string EvidencePath(const std::string& folder, const std::string& run_id, Part::Part part) {
  return absl::StrCat(folder, "/", run_id, ".", absl::AsciiStrToLower(Part::Part_Name(part)));
}

RunEvidence::RunEvidence(std::string folder, ReceiptRow row, const v1::Grant& grant,
                         std::shared_ptr<BodyUsage> usage, const DiskReserve& disk)
    : folder_(std::move(folder)),
      row_(std::move(row)),
      keeps_bodies_(!grant.has_keep_bodies() || grant.keep_bodies()),
      quota_bytes_(static_cast<int64_t>(grant.limits().evidence_mb() * kMiB)),
      usage_(std::move(usage)),
      disk_(disk) {}

absl::StatusOr<UniqueFd> RunEvidence::Create(Part::Part part) const {
  return Open(EvidencePath(folder_, row_.run_id, part), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND,
              0600);
}

void RunEvidence::AddRecord(absl::string_view line) {
  const absl::MutexLock lock(&mutex_);
  if (finished_) return;
  absl::StrAppend(&unwritten_records_, line, "\n");
  ++records_;
  if (unwritten_records_.size() >= kRecordsPieceBytes) WriteRecords();
}

void RunEvidence::WriteRecords() {
  const std::string piece = std::exchange(unwritten_records_, "");
  records_hash_.Update(piece);
  if (!records_file_ && records_failure_.ok()) {
    absl::StatusOr<UniqueFd> file = Create(Part::RECORDS);
    records_failure_ = file.status();
    if (file.ok()) records_file_.emplace(*std::move(file));
  }
  if (records_failure_.ok()) records_failure_ = records_file_->Append(Sha256Hex(piece), piece);
}

std::string RunEvidence::WhyNoRoom(size_t more_bytes) {
  if (finished_) return evidence::kDiskFull;
  struct stat bodies = {};
  if (body_file_.valid()) fstat(body_file_.get(), &bodies);
  const int64_t bytes =
      bodies.st_size + static_cast<int64_t>(inputs_file_ ? inputs_file_->bytes() : 0);
  usage_->live += bytes - counted_bytes_.exchange(bytes);

  if (!keeps_bodies_) return evidence::kSwitchedOff;
  if (usage_->stored + usage_->live >= quota_bytes_) return evidence::kOverQuota;
  return disk_.CheckRoom(DiskReserve::Use::kBulk, more_bytes).ok() ? "" : evidence::kDiskFull;
}

std::string RunEvidence::Keep(absl::string_view content) {
  const std::string sha256 = Sha256Hex(content);
  const absl::MutexLock lock(&mutex_);
  if (std::string why = WhyNoRoom(content.size()); !why.empty()) return why;
  if (!inputs_file_) {
    absl::StatusOr<UniqueFd> file = Create(Part::INPUTS);
    if (!file.ok()) return evidence::kDiskFull;
    inputs_file_.emplace(*std::move(file));
  }
  return evidence::WhyNotWritten(inputs_file_->Add(sha256, content));
}

int RunEvidence::OpenBodyFile() {
  if (!keeps_bodies_ || row_.session.empty()) return -1;
  absl::StatusOr<UniqueFd> file = Create(Part::BODIES);
  LogIfError(file.status(), "keep a run's replies");
  const absl::MutexLock lock(&mutex_);
  if (file.ok()) body_file_ = *std::move(file);
  return body_file_.get();
}

std::string RunEvidence::WhyBodyIsNotKept() {
  if (row_.session.empty()) return evidence::kNoSession;
  const absl::MutexLock lock(&mutex_);
  const std::string why = WhyNoRoom(0);
  return why.empty() && !body_file_.valid() ? evidence::kDiskFull : why;
}

absl::StatusOr<RunEvidence::Totals> RunEvidence::Finish() {
  absl::ReleasableMutexLock lock(&mutex_);
  WriteRecords();
  WhyNoRoom(0);
  finished_ = true;
  RETURN_IF_ERROR(records_failure_);
  Totals totals = {records_hash_.FinishHex(), records_, counted_bytes_};
  const std::vector<int> files = {records_file_->fd(), inputs_file_ ? inputs_file_->fd() : -1,
                                  body_file_.get()};
  // A late record must not wait here, since its writer holds the audit log's lock.
  lock.Release();
  for (const int file : files) {
    if (file >= 0) RETURN_IF_ERROR(Sys(fdatasync(file), "sync a run's evidence"));
  }
  return totals;
}

}  // namespace sandy
