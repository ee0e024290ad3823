#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "lib/sync/steady_cond_var.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/audit/record.h"
#include "sandyd/disk/reserve.h"

namespace sandy {

// What a run's own thread shares with the clients that follow and steer it. Thread-safe.
class Run {
 public:
  Run(std::optional<int64_t> session_id, audit::Subject subject, v1::Run view,
      std::set<std::string> client_sources, UniqueFd output, UniqueFd wake, DiskReserve& disk);

  std::optional<int64_t> session_id() const { return session_id_; }
  const audit::Subject& subject() const { return subject_; }
  const std::string& id() const { return subject_.run; }
  uid_t owner() const { return subject_.uid; }

  // ---- For clients

  v1::Run View() const;

  // Asks the run to end with this result. Only the first request has effect.
  void Stop(v1::RunResult reason);

  // The sources of credentials that the client supplies: see lib/base/credential_sources.h.
  const std::set<std::string>& client_sources() const { return client_sources_; }

  // The credential sources that a request is waiting for. Each has a number that changes whenever
  // the source is requested again.
  std::map<std::string, uint64_t> Wanted() const;

  // Holds new credentials until the run's thread takes them. Only the newest of each source are
  // kept.
  void Renew(const gateway::Renew& renewal);

  // Waits until the count of changes to the output and state exceeds `seen`, or `most` has passed.
  // Returns the count.
  uint64_t WaitForChange(uint64_t seen, absl::Duration most) const;

  int output_fd() const { return output_.get(); }

  // ---- For the run's own thread

  // Readable after Stop or Renew, until Acknowledge.
  int wake_fd() const { return wake_.get(); }
  void Acknowledge() const;

  std::optional<v1::RunResult> stop_reason() const;
  std::vector<gateway::Renew> TakeRenewals();

  // Tells the run's followers that a request waits for credentials from one of client_sources.
  void Want(const std::string& source);

  // Stops the run if it has printed too much, or its output cannot be kept.
  void Print(v1::Output::Stream stream, absl::string_view data);

  void SetState(v1::Run::State state);
  void SetWarm(bool warm);
  void SetMemory(uint64_t bytes);
  void Finish(v1::Run final_view);

 private:
  void Changed() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::optional<int64_t> session_id_;
  const audit::Subject subject_;
  const std::set<std::string> client_sources_;
  const UniqueFd output_;
  const UniqueFd wake_;
  DiskReserve& disk_;
  size_t printed_ = 0;  // Only the run's own thread prints.

  mutable absl::Mutex mutex_;
  mutable SteadyCondVar changed_;
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;
  v1::Run view_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::RunResult> stop_reason_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, gateway::Renew> renewals_ ABSL_GUARDED_BY(mutex_);  // By source.
  std::map<std::string, uint64_t> wanted_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
