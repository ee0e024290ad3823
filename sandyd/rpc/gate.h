#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "policy/policy.h"
#include "sandyd/audit/log.h"

namespace sandy {

// The least that a caller needs for an RPC.
enum class Need {
  kGrantOrOperator,
  kGrant,
  kManageImages,
};

// A caller who has passed the gate.
struct Call {
  // Whose sessions or records the call is about: the caller's, or for an operator those of `user`,
  // or with `all` everyone's, which is given as no uid.
  absl::StatusOr<std::optional<uid_t>> Scope(const std::string& user, bool all) const;

  audit::Subject Subject() const { return {caller.uid(), caller.Label()}; }

  const policy::Caller& caller;
  const v1::Grant* grant;  // Null only under kGrantOrOperator.
  bool is_operator;
};

// Every RPC passes here, for policy, quota, and the audit of refusals. Thread-safe.
class Gate {
 public:
  Gate(const policy::Policy& policy, audit::Log& audit) : policy_(policy), audit_(audit) {}

  // Whether the caller may be served at all.
  absl::Status Admit(const policy::Caller& caller);

  absl::Status Pass(const policy::Caller& caller, const char* rpc, Need need,
                    const std::function<absl::Status(const Call&)>& handler);

  bool HasCallsInProgress(uid_t uid);

 private:
  struct Usage {
    int calls = 0;
    absl::Time minute_start = absl::InfinitePast();
    int refusals_this_minute = 0;
  };

  absl::StatusOr<Call> Authorize(const policy::Caller& caller, Need need) const;
  absl::Status Handle(const policy::Caller& caller, Need need,
                      const std::function<absl::Status(const Call&)>& handler);
  void RecordRefusal(const policy::Caller& caller, uid_t budget, const char* rpc,
                     const absl::Status& status);

  const policy::Policy& policy_;
  audit::Log& audit_;
  std::mutex mutex_;
  std::map<uid_t, Usage> usage_;
};

}  // namespace sandy
