#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include "policy/grant_snapshot.h"
#include "policy/grant_uses.h"
#include "policy/live.h"

namespace sandy::policy {

// Holds one run, gather or hosted server to the policy in force, as well as to the grant that it
// started with. It remembers what the work has used, so that a reload ends the work only if it
// takes some of that away.
//
// Every method first looks at the policy in force, under the one lock. So a use is either decided
// under a new policy, or remembered before that policy is compared with what is remembered.
// Thread-safe. Every error is PERMISSION_DENIED.
class GrantTracker {
 public:
  // Past either of these, any narrowing ends the work.
  static constexpr size_t kMaxUses = 1000;
  static constexpr size_t kMaxUseBytes = size_t{256} * 1024;

  // `needs` are what the work uses from its start, such as its back end.
  GrantTracker(const LivePolicy& live, GrantSnapshot start, std::vector<GrantUse> needs = {});

  const LivePolicy& live() const { return live_; }
  const GrantSnapshot& start() const { return start_; }

  // An error if the work must end. Once it has given one, it always does.
  absl::Status CheckStillAllowed();

  // For a use that the first grant allows, if only with approval. An error unless the grant in
  // force treats it in the same way.
  absl::Status Check(const GrantUse& use);
  // The same, just before the use is made. If it passes, it is remembered.
  absl::Status Admit(GrantUse use);

 private:
  void FollowPolicy() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // What `now` takes away from the work, as the end of a sentence about the grant. Empty if
  // nothing.
  std::string FindLoss(const v1::Grant& now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckUse(const GrantUse& use) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(GrantUse use) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const LivePolicy& live_;
  const GrantSnapshot start_;

  absl::Mutex mutex_;
  std::shared_ptr<const Policy> policy_ ABSL_GUARDED_BY(mutex_);  // The last that was looked at.
  // The caller's grant in `policy_`, or null if that allows all that the first grant did.
  const v1::Grant* narrower_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::Status ended_ ABSL_GUARDED_BY(mutex_);
  // By name and key.
  std::map<std::pair<std::string, std::string>, decltype(GrantUse::terms_under)> uses_
      ABSL_GUARDED_BY(mutex_);
  size_t use_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool has_forgotten_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sandy::policy
