#include "sandyd/pool/user_pool.h"

#include <poll.h>

#include <algorithm>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

using Role = PooledSandbox::Role;

// Preloaded packages count towards the run's memory limit, so a small limit gets fewer.
constexpr size_t kMaxPackages = 8;
constexpr size_t kLimitMbForEachPackage = 128;

constexpr uint64_t kGatewayBytes = 20 * kMiB;
constexpr uint64_t kLeastScriptBytes = 32 * kMiB;

// Refills are delayed because they slow a run down: sandyd builds the jail at full priority, and
// even a background sandbox shares caches and cores with the run. The delay is long enough for a
// short run and its reply, and longer if a sandbox is already waiting for the next run.
constexpr absl::Duration kRefillAfterTakingLast = absl::Milliseconds(250);
constexpr absl::Duration kRefillAfterTaking = absl::Seconds(5);
constexpr absl::Duration kRefillAfterFinish = absl::Milliseconds(10);

bool HasEvent(int fd, short event) { return WaitFor(fd, event, absl::InfinitePast()).ok(); }

// Checks the program's channel too, because sandy-init outlives its program until the claim.
bool IsAlive(const Sandbox& sandbox) {
  return !HasEvent(sandbox.exit_fd(), POLLIN) && !HasEvent(sandbox.program().fd(), POLLRDHUP);
}

bool Has(const std::vector<std::string>& list, const std::string& name) {
  return std::ranges::find(list, name) != list.end();
}

}  // namespace

template <typename Predicate>
void UserPool::Discard(Discards& discards, Predicate matches) {
  for (auto next = members_.begin(); next != members_.end();) {
    if (const auto member = next++; matches(*member)) {
      discards.splice(discards.end(), members_, member);
    }
  }
}

bool UserPool::Serves(const PoolKey& pool_key) const {
  return pool_key.uid == pool_key_.uid && pool_key.image == pool_key_.image &&
         pool_key.grant.SerializeAsString() == pool_key_.grant.SerializeAsString();
}

std::optional<PooledSandbox> UserPool::Take(Role role, const Backend* backend, Discards& discards) {
  last_used_ = absl::Now();
  DropStaleGateways(discards);
  Discard(discards, [&](const PooledSandbox& member) {
    return member.role == role && (member.backend != backend || !IsAlive(*member.sandbox));
  });
  const auto found = std::ranges::find(members_, role, &PooledSandbox::role);
  if (found == members_.end()) return std::nullopt;
  PooledSandbox taken = std::move(*found);
  members_.erase(found);
  return taken;
}

void UserPool::Put(PooledSandbox pooled, Discards& discards) {
  const size_t most = pooled.role == Role::kScript ? most_ready_ : 1;
  const bool fits = Count(pooled.role) < most && pool_key_.grant.limits().warm_mb() > 0;
  (fits ? members_ : discards).push_back(std::move(pooled));
}

void UserPool::Start(const PoolKey& pool_key) {
  pool_key_.backend = pool_key.backend;
  ++running_;
  // Before the first run has ended, there is no telling what to preload.
  if (!has_finished_a_run_) return;
  refill_at_ = After(Count(Role::kScript) == 0 ? kRefillAfterTakingLast : kRefillAfterTaking);
}

void UserPool::Finish(std::shared_ptr<GatewayLink> gateway,
                      const std::vector<std::string>& packages, Discards& discards) {
  running_ -= std::min(running_, 1U);
  last_used_ = absl::Now();
  if (!gateway) return;
  has_finished_a_run_ = true;
  refill_at_ = After(kRefillAfterFinish);
  discards.push_back({.gateway = std::exchange(gateway_, std::move(gateway))});

  const size_t most =
      std::min(kMaxPackages, pool_key_.grant.limits().memory_mb() / kLimitMbForEachPackage);
  std::vector<std::string> recent;
  const auto add = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (recent.size() < most && !Has(recent, name)) recent.push_back(name);
    }
  };
  add(packages);
  add(packages_);
  if (!std::ranges::is_permutation(recent, packages_)) script_bytes_ = 0;
  packages_ = std::move(recent);
  // The next script is likely to import what this one did.
  Discard(discards, [&](const PooledSandbox& member) {
    return member.role == Role::kScript && !std::ranges::is_permutation(member.packages, packages_);
  });
}

void UserPool::DropStaleGateways(Discards& discards) {
  const auto is_stale = [&](const auto& gateway) {
    return gateway && !gateway->IsUsableWith(*pool_key_.image);
  };
  Discard(discards, [&](const PooledSandbox& member) { return is_stale(member.gateway); });
  if (is_stale(gateway_)) discards.push_back({.gateway = std::move(gateway_)});
}

void UserPool::RefreshMembers(Discards& discards) {
  DropStaleGateways(discards);
  Discard(discards, [&](PooledSandbox& member) {
    bool sound = IsAlive(*member.sandbox);
    member.bytes = member.sandbox->MemoryBytes();
    if (sound && member.warming && HasEvent(member.sandbox->program().fd(), POLLIN)) {
      guest::FromRunner notice;
      sound = member.sandbox->program().Receive(notice, absl::Now()).ok() && notice.has_warm() &&
              member.sandbox->SetBackground(false).ok();
      member.warming = false;
      script_bytes_ = member.bytes;
    }
    if (!sound && member.role == Role::kScript) {
      PauseRefills();
      packages_.clear();  // A preloaded package may have caused the failure.
    }
    return !sound;
  });
}

void UserPool::Shrink(Discards& discards) {
  if (members_.empty()) return Clear(discards);
  // Drop the newest script sandbox first, then the searcher, and last the checker, which is the
  // most expensive to warm up.
  const auto least =
      std::ranges::min_element(members_.rbegin(), members_.rend(), {}, &PooledSandbox::role);
  if (least->role == Role::kScript) script_bytes_ = std::max(script_bytes_, least->bytes);
  discards.splice(discards.end(), members_, std::prev(least.base()));
  PauseRefills();
}

void UserPool::Clear(Discards& discards) {
  discards.splice(discards.end(), members_);
  discards.push_back({.gateway = std::move(gateway_)});
  PauseRefills();
}

PoolUsage UserPool::Usage(absl::Time now) const {
  return {.uid = pool_key_.uid,
          .last_used = last_used_,
          .bytes = Bytes(),
          .limit = pool_key_.grant.limits().warm_mb() * kMiB,
          .wanted_bytes = RefillTime() <= now ? std::max(script_bytes_, kLeastScriptBytes) : 0};
}

size_t UserPool::warming() const {
  return std::ranges::count(members_, true, &PooledSandbox::warming);
}

absl::Time UserPool::RefillTime() const {
  const size_t ready = Count(Role::kScript);
  const bool wanted =
      ready < most_ready_ && ready + running_ < pool_key_.grant.limits().concurrent_runs();
  return wanted && !refilling_ ? refill_at_ : absl::InfiniteFuture();
}

v1::WarmStatus UserPool::Status() const {
  v1::WarmStatus status;
  status.set_ready_sandboxes(Count(Role::kScript) - warming());
  status.set_warming_sandboxes(warming());
  status.set_checker(Count(Role::kChecker) > 0);
  status.set_searcher(Count(Role::kSearcher) > 0);
  status.set_memory_bytes(Bytes());
  status.mutable_packages()->Assign(packages_.begin(), packages_.end());
  return status;
}

size_t UserPool::Count(Role role) const {
  return std::ranges::count(members_, role, &PooledSandbox::role);
}

uint64_t UserPool::Bytes() const {
  uint64_t bytes = gateway_ ? kGatewayBytes : 0;
  if (refilling_) bytes += std::max(script_bytes_, kLeastScriptBytes);
  for (const PooledSandbox& member : members_) {
    bytes +=
        member.warming ? std::max({member.bytes, script_bytes_, kLeastScriptBytes}) : member.bytes;
  }
  return bytes;
}

}  // namespace sandy
