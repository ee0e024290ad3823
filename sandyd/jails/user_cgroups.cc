#include "sandyd/jails/user_cgroups.h"

#include <unistd.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/confine/cgroup_ceiling.h"

namespace sandy {
namespace {

// In a container, or in a unit with limits, the machine is no larger than sandyd's cgroup. If jails
// could fill that, the kernel would count sandyd among the processes to kill.
absl::StatusOr<policy::Totals> MeasureMachine() {
  ASSIGN_OR_RETURN(const std::string mounts, ReadFile("/proc/self/mountinfo", 64 * kMiB));
  ASSIGN_OR_RETURN(const std::string own_cgroups, ReadFile("/proc/self/cgroup", 1 * kMiB));
  const CgroupCeiling ceiling = FindCeiling(FindHierarchies(mounts, own_cgroups));
  const uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  policy::Totals machine = {
      .memory_mb = std::min(bytes, ceiling.memory_bytes) / kMiB,
      .cpu_percent = 0,
      .pids = static_cast<uint32_t>(std::min<uint64_t>(UINT32_MAX, ceiling.pids))};
  for (const std::string path : {"/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max"}) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 1 * kKiB));
    uint32_t most = 0;
    if (!absl::SimpleAtoi(text, &most)) return absl::InternalError(path + " holds no number");
    machine.pids = std::min(machine.pids, most);
  }
  return machine;
}

ResourceLimits ToLimits(const policy::Totals& totals) {
  return {totals.memory_mb * kMiB, totals.cpu_percent, totals.pids};
}

}  // namespace

absl::StatusOr<std::unique_ptr<UserCgroups>> UserCgroups::Create(const std::string& name) {
  ASSIGN_OR_RETURN(const policy::Totals machine, MeasureMachine());
  ASSIGN_OR_RETURN(std::shared_ptr<const Cgroup> root, Cgroup::CreateRoot(name));
  return std::make_unique<UserCgroups>(std::move(root), machine);
}

UserCgroups::UserCgroups(std::shared_ptr<const Cgroup> root, policy::Totals machine)
    : root_(std::move(root)), machine_(machine), host_(machine) {}

absl::Status UserCgroups::LimitHost(const v1::HostLimits& limits) {
  const absl::MutexLock lock(&mutex_);
  host_ = policy::HostTotals(limits, machine_);
  return root_->Limit(ToLimits(host_));
}

absl::StatusOr<std::shared_ptr<const Cgroup>> UserCgroups::ParentFor(
    const std::optional<QuotaOwner>& quota_owner) {
  if (!quota_owner) return root_;
  // Declared before the lock, so that the cgroup is never removed while the lock is held.
  std::shared_ptr<const Cgroup> cgroup;
  const absl::MutexLock lock(&mutex_);
  std::erase_if(users_, [](const auto& entry) { return entry.second.cgroup.expired(); });
  const ResourceLimits limits = ToLimits(policy::UserTotals(quota_owner->limits, host_));
  Share& share = users_[quota_owner->uid];
  cgroup = share.cgroup.lock();
  if (!cgroup) {
    // Use a new name each time, because the previous cgroup may still be being removed.
    ASSIGN_OR_RETURN(
        cgroup, root_->CreateChild(absl::StrCat("user-", quota_owner->uid, ".", ++made_), limits));
    RETURN_IF_ERROR(cgroup->MakeParent());
    share = {cgroup, limits};
  } else {
    Adjust(*cgroup, *quota_owner);
  }
  return cgroup;
}

void UserCgroups::LimitUser(const QuotaOwner& quota_owner) {
  std::shared_ptr<const Cgroup> cgroup;
  const absl::MutexLock lock(&mutex_);
  if (const auto share = users_.find(quota_owner.uid); share != users_.end()) {
    cgroup = share->second.cgroup.lock();
  }
  if (cgroup) Adjust(*cgroup, quota_owner);
}

// If running jails keep the new limits from being applied, the next call tries again.
void UserCgroups::Adjust(const Cgroup& cgroup, const QuotaOwner& quota_owner) {
  const ResourceLimits limits = ToLimits(policy::UserTotals(quota_owner.limits, host_));
  Share& share = users_[quota_owner.uid];
  if (share.limits == limits && share.applied) return;
  const absl::Status changed = cgroup.Limit(limits);
  if (share.limits != limits) {
    LogIfError(changed, absl::StrCat("change the limits of user ", quota_owner.uid));
  }
  share.limits = limits;
  share.applied = changed.ok();
}

}  // namespace sandy
