#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include <absl/synchronization/mutex.h>

#include "lib/base/crypto.h"
#include "lib/evidence/body_file.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/audit/record.h"
#include "sandyd/disk/reserve.h"
#include "sandyd/store/receipts.h"

namespace sandy {

// The file in which one part of a run's evidence is kept.
std::string EvidencePath(const std::string& folder, const std::string& run_id,
                         v1::ReadEvidenceRequest::Part part);

// The bytes of one user's bodies.
struct BodyUsage {
  std::atomic<int64_t> stored = 0;  // By runs that have a receipt.
  std::atomic<int64_t> live = 0;
};

// Collects what one run or gather leaves behind, while it goes on. A body that cannot be kept never
// fails the run, whose records then say why. Thread-safe.
class RunEvidence final : public audit::RecordSink {
 public:
  RunEvidence(std::string folder, ReceiptRow row, const v1::Grant& grant,
              std::shared_ptr<BodyUsage> usage, const DiskReserve& disk);

  const ReceiptRow& row() const { return row_; }

  void AddRecord(absl::string_view line) override;

  // Keeps an input, or a tool's arguments or result. Returns why it did not, in a word of
  // lib/evidence/not_kept.h, or else an empty string.
  std::string Keep(absl::string_view content);

  // The file to which the gateway appends, or -1 if no request or reply of this run is kept.
  int OpenBodyFile();
  // Why the gateway may not keep another request and its reply. Empty if it may.
  std::string WhyBodyIsNotKept();

  struct Totals {
    std::string records_sha256;
    uint32_t records;
    int64_t body_bytes;
  };
  // Makes the files durable. Nothing is added afterwards.
  absl::StatusOr<Totals> Finish();
  // Takes this run out of the live usage, once the stored usage includes it.
  void ReleaseUsage() { usage_->live -= counted_bytes_.exchange(0); }

 private:
  absl::StatusOr<UniqueFd> Create(v1::ReadEvidenceRequest::Part part) const;
  void WriteRecords() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Adds the files' growth to the user's usage, and then checks for room for `more_bytes`.
  std::string WhyNoRoom(size_t more_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string folder_;
  const ReceiptRow row_;
  const bool keeps_bodies_;
  const int64_t quota_bytes_;
  const std::shared_ptr<BodyUsage> usage_;
  const DiskReserve& disk_;

  absl::Mutex mutex_;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
  std::string unwritten_records_ ABSL_GUARDED_BY(mutex_);
  uint32_t records_ ABSL_GUARDED_BY(mutex_) = 0;
  Sha256 records_hash_ ABSL_GUARDED_BY(mutex_);
  absl::Status records_failure_ ABSL_GUARDED_BY(mutex_);
  std::optional<evidence::BodyWriter> records_file_ ABSL_GUARDED_BY(mutex_);
  std::optional<evidence::BodyWriter> inputs_file_ ABSL_GUARDED_BY(mutex_);
  UniqueFd body_file_ ABSL_GUARDED_BY(mutex_);
  std::atomic<int64_t> counted_bytes_ = 0;  // This run's share of `usage_->live`.
};

}  // namespace sandy
