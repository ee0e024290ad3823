#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "policy/approvers.h"
#include "policy/grant_snapshot.h"
#include "policy/live.h"
#include "sandyd/audit/log.h"
#include "sandyd/store/approval_rows.h"

namespace sandy {

// A request that the grant lets through only with approval.
struct Change {
  // An approval covers exactly these four, for one user.
  std::string action;
  std::string target;
  std::string unshown_target;  // More of what identifies the target, which may derive from secrets.
  std::string request;

  std::string resource;
  policy::ApprovalKind kind;
};

// "pending" for PENDING.
std::string ApprovalStateName(v1::Approval::State state);

// Takes approvals from one state to the next. A step that lets more happen is recorded before it is
// stored, and a step that lets less happen is stored first. Thread-safe.
//
//   PENDING -> APPROVED -> SENT -> APPLIED, FAILED or UNKNOWN
//   PENDING or APPROVED -> DENIED, EXPIRED or ENDED
//   SENT -> APPROVED, if nothing reached the server
class Approvals {
 public:
  // Called with each new request, under this object's lock.
  using Announce = std::function<void(const v1::Approval&)>;

  Approvals(ApprovalRows& rows, const policy::LivePolicy& policy, audit::Log& audit,
            Announce announce = nullptr)
      : rows_(rows), policy_(policy), audit_(audit), announce_(std::move(announce)) {}

  // Call once, at the start. The outcome of a request that was in flight then is unknown.
  absl::Status Recover();

  struct Answer {
    enum class Kind {
      kSend,         // It has just become SENT. Finish must follow.
      kNew,          // It has just been asked for.
      kStanding,     // It was PENDING or DENIED already, or another run is sending it.
      kAlreadySent,  // By this very run.
    };
    Kind kind;
    v1::Approval approval;
  };
  // Uses the change's approval, or else asks for one. `run` is the audit subject of a run or a
  // gather. The approvers are those of the policy in force, which may be newer than the run.
  // RESOURCE_EXHAUSTED if too many of the user's requests are pending.
  absl::StatusOr<Answer> Request(const policy::Caller& caller, const audit::Subject& run,
                                 const Change& change);
  // `state` is one that may follow SENT.
  absl::StatusOr<v1::Approval> Finish(const std::string& id, const audit::Subject& run,
                                      v1::Approval::State state, const std::string& detail);

  // Sets the reason of the user's own pending approvals, once. `evidence` has audit records.
  absl::Status Explain(uid_t requester, const std::vector<std::string>& ids,
                       const std::string& reason, const std::vector<std::string>& evidence);

  // Adds the vote to every one of `seen`, or to none if one has been decided, or has had a vote,
  // since it was read. The caller has checked that the voter may vote on each.
  absl::Status Decide(const std::vector<v1::Approval>& seen, const v1::Approval::Vote& vote);

  // Closes those that have expired, or that the policy no longer supports. It is cheap if none has.
  absl::Status CloseOutdated();

  // Counts changes to any approval.
  uint64_t changes() const;
  void AwaitChange(uint64_t after, absl::Duration timeout) const;

  ApprovalRows& rows() { return rows_; }

 private:
  // How a request that was SENT has ended. It is retried until the disk has taken it.
  struct Ending {
    v1::Approval approval;
    audit::Subject run;
    bool is_recorded = false;
  };

  absl::Status SaveEndings() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Answer> Ask(const policy::GrantSnapshot& requester, const audit::Subject& run,
                             const Change& change, const ApprovalRows::List& history)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Answer> Use(v1::Approval approval, const audit::Subject& run)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status AddVote(v1::Approval approval, const v1::Approval::Vote& vote)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Sweep() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CloseIfOutdated(v1::Approval approval, const policy::Policy& policy)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Close(v1::Approval approval, v1::Approval::State state, const std::string& detail)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Store(const v1::Approval& approval) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteChange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ApprovalRows& rows_;
  const policy::LivePolicy& policy_;
  audit::Log& audit_;
  const Announce announce_;

  mutable absl::Mutex mutex_;
  mutable SteadyCondVar changed_;
  std::deque<Ending> endings_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, int64_t> moves_ ABSL_GUARDED_BY(mutex_);  // By pending approval.
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;
  // No approval needs closing while this policy is in force, until that time.
  std::shared_ptr<const policy::Policy> swept_under_ ABSL_GUARDED_BY(mutex_);
  int64_t next_expiry_ms_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sandy
