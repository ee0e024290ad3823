#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "policy/grant_tracker.h"
#include "policy/live.h"
#include "sandyd/runs/run.h"

namespace sandy {

// Holds the unfinished runs in order of arrival, and decides when each may start: one at a time in
// a session, and no more than the user's grant and the host allow. Thread-safe.
class RunQueue {
 public:
  explicit RunQueue(const policy::LivePolicy& policy) : policy_(policy) {}

  // Refuses at once if too many are waiting, the session is being deleted, or the daemon is
  // stopping.
  absl::Status Join(std::shared_ptr<Run> run, std::shared_ptr<policy::GrantTracker> tracker);

  // Returns when the run may start, or has been stopped. A run that waits too long is stopped.
  void AwaitTurn(Run& run);

  void Leave(const Run& run);

  // Stops a run, whether it is waiting or running.
  void Stop(Run& run, const v1::RunResult& reason);

  // These stop one session's runs, or all runs, wait for them to leave, and return how many there
  // were. With `close` the session admits no more runs, and after StopAll no session does.
  size_t StopSession(int64_t session_id, const v1::RunResult& reason, bool close);
  size_t StopAll(const v1::RunResult& reason);

  // Stops each run for which `objection` gives a result, without waiting. Gives how many.
  size_t StopDisallowed(
      const std::function<std::optional<v1::RunResult>(policy::GrantTracker&)>& objection);

  // Undoes `close`.
  void Reopen(int64_t session_id);

  struct Load {
    size_t going = 0;
    size_t waiting = 0;
  };
  Load load() const;

  // Searches all users' runs if `owner` is not set.
  std::shared_ptr<Run> Find(std::optional<uid_t> owner, const std::string& id) const;
  std::vector<v1::Run> Views(uid_t owner) const;
  std::vector<std::shared_ptr<Run>> InSession(int64_t session_id) const;

 private:
  struct Entry {
    std::shared_ptr<Run> run;
    std::shared_ptr<policy::GrantTracker> tracker;
    bool has_turn = false;
  };

  // The load is everyone's if there is no `owner`.
  Load LoadOf(std::optional<uid_t> owner) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Why the run must still wait, or empty.
  std::string WhyWaiting(const Entry& entry) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  template <typename Predicate>
  size_t StopWhere(const v1::RunResult& reason, Predicate matches)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const policy::LivePolicy& policy_;
  mutable absl::Mutex mutex_;
  SteadyCondVar changed_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::multiset<int64_t> closed_sessions_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sandy
