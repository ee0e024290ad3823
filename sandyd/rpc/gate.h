#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>

#include <absl/synchronization/mutex.h>

#include "policy/fairness.h"
#include "policy/live.h"
#include "sandyd/audit/log.h"
#include "sandyd/remote/users.h"

namespace sandy {

inline constexpr const char* kNotNamed =
    "no grant in Sandy's policy names you; ask an operator to add your user to a grant's `users`, "
    "or to one of its `groups` (then log in again)";

// The least that a caller needs for an RPC.
enum class RequiredRole {
  kAnyRole,  // Any of the roles below.
  kGrantOrOperator,
  kGrantOperatorOrAuditor,
  kGrant,
  // A grant with audit quota left. The disk must also have room, and the daemon must not be
  // stopping.
  kRoomForWork,
  // A grant, and the daemon must not be stopping. A stop waits for such a call, as it does for
  // work.
  kCallToShim,
  kManageImages,
  kOperator,
  kMetricsReader,
  kFront,
};

// How many calls the front may have in progress, for all remote users together.
inline constexpr int kMaxFrontCalls = 1024;

// A caller who has passed the gate.
struct AdmittedCall {
  // Returns the uid whose sessions or records the call is about. That is the caller, unless an
  // operator names `user` or asks for `all`. For `all` it returns nullopt.
  absl::StatusOr<std::optional<uid_t>> Scope(const std::string& user, bool all) const;

  // Accepts a uid, a local user's name, or "oidc:" and a remote user's name or subject, or
  // kSubjectPrefix and a subject.
  absl::StatusOr<uid_t> FindUser(const std::string& user) const;

  audit::Subject Subject() const { return {caller.uid(), caller.Label()}; }

  // Whether a newer policy has withdrawn a role that admitted this call. Long calls poll this.
  // Having a grant is such a role. A call that depends on what the grant says needs a GrantTracker
  // too.
  bool HasLostAccess() const;
  // PERMISSION_DENIED, with the reason, if that access has been withdrawn.
  absl::Status CheckStillAllowed() const;

  bool IsRevoked() const { return live.Get()->IsRevoked(caller.uid()); }

  const policy::Caller& caller;
  const policy::LivePolicy& live;
  std::shared_ptr<const policy::Policy> policy;  // The one that let the call in.
  const v1::Grant* grant;  // Points into `policy`. Never null if the RPC requires a grant.
  bool is_operator;
  bool is_auditor;
  const RemoteUsers& remote_users;
};

// Every RPC passes here, for policy, quota, and the audit of refusals. Thread-safe.
class Gate {
 public:
  Gate(const policy::LivePolicy& policy, audit::Log& audit, const RemoteUsers& remote_users)
      : policy_(policy), audit_(audit), remote_users_(remote_users) {}

  struct Connections {
    size_t own;
    size_t all;
  };
  // Decides whether the caller may open another connection. RESOURCE_EXHAUSTED if only a connection
  // limit prevents it. The message is meant for the caller, and is identical for all callers who
  // are refused for the same reason.
  absl::Status Admit(const policy::Caller& caller, Connections open);

  bool HasAnyRole(const policy::Caller& caller) const {
    return Authorize(caller, RequiredRole::kAnyRole).ok();
  }

  absl::Status Pass(const policy::Caller& caller, const char* rpc, RequiredRole need,
                    const std::function<absl::Status(const AdmittedCall&)>& handler);

  bool HasCallsInProgress(uid_t uid);

  // From now on no work starts.
  void Drain() { draining_ = true; }
  bool draining() const { return draining_; }
  bool HasWorkInProgress() const { return working_ > 0; }

  // The number of open connections, as last counted by the Acceptor.
  void SetConnections(size_t count) { connections_ = count; }
  size_t connections() const { return connections_; }

 private:
  struct Usage {
    int calls = 0;
    policy::RateLimiter pace;
    absl::Time minute_start = absl::InfinitePast();
    int refusals_this_minute = 0;
  };

  absl::StatusOr<AdmittedCall> Authorize(const policy::Caller& caller, RequiredRole need) const;
  // Counts a call as in progress, and gives how long it must wait for the caller's rate.
  absl::StatusOr<absl::Duration> Enter(uid_t uid, int most_calls, uint32_t per_second);
  absl::Status Handle(const policy::Caller& caller, RequiredRole need,
                      const std::function<absl::Status(const AdmittedCall&)>& handler);
  void RecordRefusal(const policy::Caller& caller, uid_t budget, const char* rpc,
                     const absl::Status& status);

  const policy::LivePolicy& policy_;
  audit::Log& audit_;
  const RemoteUsers& remote_users_;
  std::atomic<bool> draining_ = false;
  std::atomic<int> working_ = 0;
  std::atomic<size_t> connections_ = 0;
  absl::Mutex mutex_;
  std::map<uid_t, Usage> usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
