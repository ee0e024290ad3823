#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>

#include <absl/synchronization/mutex.h>

#include "lib/confine/cgroup.h"
#include "policy/fairness.h"

namespace sandy {

// The user to whom a jail is charged, and the limits of that user's grant.
struct QuotaOwner {
  uid_t uid;
  v1::Limits limits;
};

// The cgroups above the jails: one for all, and in it one for each user who has a jail. So a user's
// limits hold over all their jails, and busy users get equal CPU time however many each has.
// Thread-safe.
class UserCgroups {
 public:
  static absl::StatusOr<std::unique_ptr<UserCgroups>> Create(const std::string& name);

  UserCgroups(std::shared_ptr<const Cgroup> root, policy::Totals machine);

  absl::Status LimitHost(const v1::HostLimits& limits);
  // Applies the user's limits to the jails that are already running.
  void LimitUser(const QuotaOwner& quota_owner);

  // Returns the parent cgroup for a new jail, which exists as long as the pointer is held. With no
  // quota owner, that is the cgroup for all jails.
  absl::StatusOr<std::shared_ptr<const Cgroup>> ParentFor(
      const std::optional<QuotaOwner>& quota_owner);

  const Cgroup& root() const { return *root_; }

 private:
  struct Share {
    std::weak_ptr<const Cgroup> cgroup;
    ResourceLimits limits;
    bool applied = true;
  };

  void Adjust(const Cgroup& cgroup, const QuotaOwner& quota_owner)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<const Cgroup> root_;
  const policy::Totals machine_;
  absl::Mutex mutex_;
  policy::Totals host_ ABSL_GUARDED_BY(mutex_);
  std::map<uid_t, Share> users_ ABSL_GUARDED_BY(mutex_);
  uint64_t made_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sandy
