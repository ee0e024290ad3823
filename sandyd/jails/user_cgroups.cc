#include "sandyd/jails/user_cgroups.h"

#include <unistd.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"

namespace sandy {
namespace {

absl::StatusOr<policy::Totals> MeasureMachine() {
  const uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  policy::Totals machine = {.memory_mb = bytes / kMiB, .cpu_percent = 0, .pids = UINT32_MAX};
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

absl::StatusOr<std::unique_ptr<Shares>> Shares::Create(const std::string& name) {
  ASSIGN_OR_RETURN(const policy::Totals machine, MeasureMachine());
  ASSIGN_OR_RETURN(std::shared_ptr<const Cgroup> root, Cgroup::CreateRoot(name));
  return std::make_unique<Shares>(std::move(root), machine);
}

Shares::Shares(std::shared_ptr<const Cgroup> root, policy::Totals machine)
    : root_(std::move(root)), machine_(machine), host_(machine) {}

absl::Status Shares::LimitHost(const v1::HostLimits& limits) {
  const std::lock_guard lock(mutex_);
  host_ = policy::HostTotals(limits, machine_);
  return root_->Limit(ToLimits(host_));
}

absl::StatusOr<std::shared_ptr<const Cgroup>> Shares::ParentFor(const std::optional<Payer>& payer) {
  if (!payer) return root_;
  std::shared_ptr<const Cgroup> cgroup;  // Before the lock, so that it is never removed under it.
  const std::lock_guard lock(mutex_);
  std::erase_if(users_, [](const auto& entry) { return entry.second.cgroup.expired(); });
  const ResourceLimits limits = ToLimits(policy::UserTotals(payer->limits, host_));
  Share& share = users_[payer->uid];
  cgroup = share.cgroup.lock();
  if (!cgroup) {
    // A new name each time, as the last one may still be on its way out.
    ASSIGN_OR_RETURN(cgroup,
                     root_->CreateChild(absl::StrCat("user-", payer->uid, ".", ++made_), limits));
    RETURN_IF_ERROR(cgroup->MakeParent());
    share = {cgroup, limits};
  } else {
    Adjust(*cgroup, *payer);
  }
  return cgroup;
}

void Shares::LimitUser(const Payer& payer) {
  std::shared_ptr<const Cgroup> cgroup;
  const std::lock_guard lock(mutex_);
  if (const auto share = users_.find(payer.uid); share != users_.end()) {
    cgroup = share->second.cgroup.lock();
  }
  if (cgroup) Adjust(*cgroup, payer);
}

// If jails under the old limits are in the way, the next call tries again.
void Shares::Adjust(const Cgroup& cgroup, const Payer& payer) {
  const ResourceLimits limits = ToLimits(policy::UserTotals(payer.limits, host_));
  Share& share = users_[payer.uid];
  if (share.limits == limits && share.applied) return;
  const absl::Status changed = cgroup.Limit(limits);
  if (share.limits != limits) {
    LogIfError(changed, absl::StrCat("change the limits of user ", payer.uid));
  }
  share.limits = limits;
  share.applied = changed.ok();
}

}  // namespace sandy
