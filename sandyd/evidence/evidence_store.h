#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "sandyd/audit/log.h"
#include "sandyd/audit/query.h"
#include "sandyd/evidence/host_key.h"
#include "sandyd/evidence/run_evidence.h"
#include "sandyd/store/store.h"

namespace sandy {

// Keeps each run's records and bodies, and signs its receipt. It does not check who is asking.
// Thread-safe.
class EvidenceStore {
 public:
  EvidenceStore(std::string folder, Receipts& receipts, const HostKey& key, const audit::Log& audit,
                const DiskReserve& disk)
      : folder_(std::move(folder)), receipts_(receipts), key_(key), audit_(audit), disk_(disk) {}

  // Put the result in the `sink` of the run's audit subject before its first record. SignReceipt or
  // Abandon must follow.
  absl::StatusOr<std::shared_ptr<RunEvidence>> Begin(const ReceiptRow& row, const v1::Grant& grant);
  // Call before a client can learn that the run is over. Readers then wait for its receipt, so the
  // client need not.
  void NoteEnd(const RunEvidence& run);
  // Signs the receipt. If that fails, it is made from the audit log when it is first asked for.
  void SignReceipt(RunEvidence& run);
  // For a run that was not accepted after all.
  void Abandon(const RunEvidence& run);

  // In these two, only a run that is still going has no envelope. They search the audit log only if
  // a run was left with no receipt.
  absl::StatusOr<std::vector<ReceiptRow>> OfSession(const StoredSession& session,
                                                    const audit::Abandoned& abandoned);
  absl::StatusOr<ReceiptRow> OfRun(const std::string& run_id, const audit::Abandoned& abandoned);

  // NOT_FOUND if the file was never written, or has been removed.
  absl::StatusOr<UniqueFd> OpenPart(const ReceiptRow& row,
                                    v1::ReadEvidenceRequest::Part part) const;

  // Call before removing audit records, from which alone an interrupted run can get its receipt.
  absl::Status SignInterrupted();

  // These three leave the receipts and their records, by which reports still verify.
  absl::Status RemoveBodiesOfGather(const std::string& id);
  absl::Status RemoveBodiesOfSession(int64_t session_id);
  absl::Status ExpireBodies(absl::Time before);
  // Removes those too, unless their session still exists.
  absl::Status ForgetBefore(absl::Time time);

 private:
  struct LiveRun {
    int64_t session_id;
    bool has_ended;
  };

  absl::Status Sign(RunEvidence& run, bool rebuilt);
  // Waits for the receipt of this run, or of each in this session, if it has ended.
  void AwaitReceipts(const std::string& run_id, int64_t session_id);
  bool IsLive(const std::string& run_id);
  // Makes a receipt for each run that has none and is not live, among `not_signed` and those that
  // the filter finds. Such a run gets the owner and session of `model`.
  absl::Status Rebuild(audit::Filter filter, const ReceiptRow& model,
                       const std::vector<ReceiptRow>& not_signed,
                       const audit::Abandoned& abandoned);
  absl::Status RemoveBodies(const Receipts::RunIds& ids, const std::string& why);
  absl::Status RemoveFiles(const Receipts::RunIds& ids, bool records_too);
  absl::StatusOr<std::shared_ptr<BodyUsage>> RefreshUsage(uid_t uid);

  const std::string folder_;
  Receipts& receipts_;
  const HostKey& key_;
  const audit::Log& audit_;
  const DiskReserve& disk_;

  absl::Mutex rebuild_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  SteadyCondVar signed_;
  std::map<std::string, LiveRun> live_ ABSL_GUARDED_BY(mutex_);
  std::map<uid_t, std::shared_ptr<BodyUsage>> usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
