#pragma once

#include <future>
#include <list>
#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "sandyd/backends/registry.h"
#include "sandyd/image/manager.h"
#include "sandyd/output_copies/copies.h"
#include "sandyd/runs/archive.h"
#include "sandyd/runs/durations.h"
#include "sandyd/runs/executor.h"
#include "sandyd/runs/follow.h"
#include "sandyd/runs/queue.h"
#include "sandyd/store/store.h"

namespace sandy {

// Owns every run, each on a thread of its own, from acceptance to its record. Thread-safe.
class RunManager {
 public:
  RunManager(std::string output_folder, const policy::LivePolicy& policy, Store& store,
             const McpDeps& mcp_deps, WarmPool& pool, OutputCopies& copies, DiskReserve& disk);
  ~RunManager() { Stop(); }

  // At start-up: finds the runs that an earlier daemon did not finish.
  absl::Status Recover();
  // Records those as interrupted, once the audit log can be written. For one thread at a time.
  absl::Status RecordInterrupted();

  // Interrupts every run, waits for them, and refuses new ones.
  void Stop();

  absl::StatusOr<std::shared_ptr<Run>> Start(const policy::Caller& caller, const v1::Grant& grant,
                                             const v1::StartRunRequest& request);
  absl::StatusOr<std::shared_ptr<Run>> StartReplay(
      const policy::Caller& caller, const v1::Grant& grant,
      const std::shared_ptr<const Recording>& recording);

  // CANCELLED if the follower leaves before the end.
  absl::Status Attach(uid_t owner, const std::string& id, const RunFollower& follower);

  // Gives whether the run was still going.
  absl::StatusOr<bool> Cancel(uid_t owner, const std::string& id, const std::string& why);

  absl::Status Renew(uid_t owner, const v1::RenewCredentialsRequest& request);

  RunQueue& queue() { return queue_; }
  RunArchive& archive() { return archive_; }
  const Durations& durations() const { return durations_; }

 private:
  absl::StatusOr<std::shared_ptr<Run>> Launch(const policy::Caller& caller, const v1::Grant& grant,
                                              const v1::StartRunRequest& request,
                                              ValidatedRun validated);
  // For a replay, the result is not stored and receives no audit records, so a replay never gets a
  // receipt.
  absl::StatusOr<std::shared_ptr<RunEvidence>> BeginEvidence(const ReceiptRow& row,
                                                             const ValidatedRun& validated);
  absl::Status Admit(Run& run, const ValidatedRun& validated, const PoolKey& pool_key);
  void RunToCompletion(Run& run, const ValidatedRun& validated, const RunDeps& deps);
  void SaveScript(const Run& run, const ValidatedSnippet& snippet, Execution& done);
  // Writes the run's last audit record and its final state, and gives that state.
  v1::Run Record(const RunOwner& owner, const audit::Subject& subject, v1::Run view,
                 const Execution& done);

  const policy::LivePolicy& policy_;
  Store& store_;
  audit::Log& audit_;
  ImageManager& images_;
  const Backends& backends_;
  const McpDeps mcp_deps_;
  WarmPool& pool_;
  OutputCopies& copies_;
  DiskReserve& disk_;
  std::vector<StoredRun> interrupted_;
  OutputSizes output_sizes_;
  RunArchive archive_;
  Durations durations_;
  RunQueue queue_;

  absl::Mutex threads_mutex_;
  // Each joins when destroyed.
  std::list<std::future<void>> threads_ ABSL_GUARDED_BY(threads_mutex_);
};

}  // namespace sandy
