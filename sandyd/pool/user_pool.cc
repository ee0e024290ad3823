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
constexpr uint64_t kUnmeasuredBytes = 32 * kMiB;

// One ready sandbox for each language makes most runs fast. A spare helps only when runs overlap,
// so spares are kept only while the pool is within a third of the user's `warm_mb`.
constexpr uint64_t kSpareDivisor = 3;

// Refills are delayed because they slow a run down: sandyd builds the jail at full priority, and
// even a background sandbox shares caches and cores with the run. The delay is long enough for
// most runs and their replies, and longer if a sandbox is already waiting for the next run.
constexpr absl::Duration kRefillAfterTakingLast = absl::Seconds(2);
constexpr absl::Duration kRefillAfterTaking = absl::Seconds(5);
constexpr absl::Duration kRefillAfterFinish = absl::Milliseconds(10);
// A run that starts this soon after another leaves no pause to refill in, so it delays nothing.
constexpr absl::Duration kBackToBack = absl::Milliseconds(100);

bool HasEvent(int fd, short event) { return WaitFor(fd, event, absl::InfinitePast()).ok(); }

// Checks the program's channel too, because sandy-init outlives its program until the claim.
bool IsAlive(const Sandbox& sandbox) {
  return !HasEvent(sandbox.exit_fd(), POLLIN) && !HasEvent(sandbox.program().fd(), POLLRDHUP);
}

bool IsBuiltFor(const PooledSandbox& member, const PoolKey& pool_key) {
  if (member.role != Role::kScript) return member.backend == pool_key.worker_backend;
  return member.backend == pool_key.backend && member.tool_prefixes == pool_key.tool_prefixes;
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

std::optional<PooledSandbox> UserPool::Take(Role role, const PoolKey& pool_key,
                                            Discards& discards) {
  last_used_ = absl::Now();
  DropStaleGateways(discards);
  Discard(discards, [&](const PooledSandbox& member) {
    return member.role == role && (!IsBuiltFor(member, pool_key) || !IsAlive(*member.sandbox));
  });
  const auto found = std::ranges::find_if(members_, [&](const PooledSandbox& member) {
    return member.role == role && (role != Role::kScript || member.runtime == pool_key.runtime);
  });
  if (found == members_.end()) return std::nullopt;
  PooledSandbox taken = std::move(*found);
  members_.erase(found);
  return taken;
}

void UserPool::Put(PooledSandbox pooled, Discards& discards) {
  const bool has_room = pooled.role == Role::kScript ? CountReady(pooled.runtime) < most_ready_
                                                     : Count(pooled.role) == 0;
  const bool fits = has_room && pool_key_.grant.limits().warm_mb() > 0;
  (fits ? members_ : discards).push_back(std::move(pooled));
}

void UserPool::Start(const PoolKey& pool_key) {
  pool_key_ = pool_key;
  ++running_;
  if (absl::Now() - last_finished_ < kBackToBack) return;
  refill_at_ =
      After(CountReady(pool_key.runtime) == 0 ? kRefillAfterTakingLast : kRefillAfterTaking);
}

void UserPool::Finish(const PoolKey& pool_key, std::shared_ptr<GatewayLink> gateway,
                      const std::vector<std::string>& packages, Discards& discards) {
  running_ -= std::min(running_, 1U);
  last_used_ = last_finished_ = absl::Now();
  if (!gateway) return;
  // A search may have opened this pool since the run started, and knows nothing of back ends.
  if (pool_key_.backend == nullptr) pool_key_ = pool_key;
  const Runtime* const runtime = pool_key.runtime;
  refill_at_ = After(kRefillAfterFinish);
  discards.push_back({.gateway = std::exchange(gateway_, std::move(gateway))});

  // A language is prepared only once a run in it has ended. Until then, there is no telling what to
  // preload.
  Demand demand = DemandOf(runtime);
  std::erase_if(demands_, [runtime](const Demand& other) { return other.runtime == runtime; });
  const size_t most =
      std::min(kMaxPackages, pool_key_.grant.limits().memory_mb() / kLimitMbForEachPackage);
  demand.history.NoteRun(packages);
  const std::vector<std::string> recent = demand.history.Likely(most);
  if (!std::ranges::is_permutation(recent, demand.packages)) {
    demand.measured_bytes = demand.peak_bytes = 0;
  }
  demand.packages = recent;
  demands_.push_front(std::move(demand));
  // The next script is likely to import what this one did.
  Discard(discards, [&](const PooledSandbox& member) {
    return member.runtime == runtime && !std::ranges::is_permutation(member.packages, recent);
  });
}

uint64_t UserPool::Demand::ExpectedBytes() const {
  return measured_bytes > 0 ? measured_bytes : kUnmeasuredBytes;
}

UserPool::Demand& UserPool::DemandOf(const Runtime* runtime) {
  const auto found = std::ranges::find(demands_, runtime, &Demand::runtime);
  return found != demands_.end() ? *found : demands_.emplace_back(Demand{runtime});
}

const UserPool::Demand* UserPool::NeediestDemand() const {
  const auto ready = [this](const Demand& demand) { return CountReady(demand.runtime); };
  const auto neediest = std::ranges::min_element(demands_, {}, ready);
  const bool wanted = pool_key_.backend != nullptr && neediest != demands_.end() &&
                      ready(*neediest) < most_ready_ &&
                      ready(*neediest) + running_ < pool_key_.grant.limits().concurrent_runs() &&
                      (ready(*neediest) == 0 || HasRoomForSpares(neediest->ExpectedBytes()));
  return wanted ? &*neediest : nullptr;
}

bool UserPool::HasRoomForSpares(uint64_t more_bytes) const {
  return Bytes() + more_bytes <= pool_key_.grant.limits().warm_mb() * kMiB / kSpareDivisor;
}

UserPool::Refill UserPool::BeginRefill() {
  const Demand& demand = *NeediestDemand();
  refilling_ = true;
  refill_bytes_ = demand.ExpectedBytes();
  Refill refill = {pool_key_, demand.packages};
  refill.pool_key.runtime = demand.runtime;
  return refill;
}

void UserPool::EndRefill() {
  refilling_ = false;
  refill_bytes_ = 0;
}

void UserPool::DropSpares(Discards& discards) {
  // A sandbox uses more while it warms up than afterwards.
  if (refilling_ || warming() > 0) return;
  const Demand* const demand = NeediestDemand();
  const uint64_t wanted_bytes = demand != nullptr ? demand->ExpectedBytes() : 0;
  for (auto member = members_.end(); member != members_.begin();) {
    if (HasRoomForSpares(wanted_bytes)) return;
    if (const auto spare = std::prev(member);
        spare->runtime != nullptr && CountReady(spare->runtime) > 1) {
      discards.splice(discards.end(), members_, spare);
    } else {
      member = spare;
    }
  }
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
    if (member.warming) {
      Demand& demand = DemandOf(member.runtime);
      demand.peak_bytes = std::max(demand.peak_bytes, member.bytes);
    }
    if (sound && member.warming && HasEvent(member.sandbox->program().fd(), POLLIN)) {
      guest::FromRunner notice;
      sound = member.sandbox->program().Receive(notice, absl::Now()).ok() && notice.has_warm() &&
              member.sandbox->SetBackground(false).ok();
      member.warming = false;
      DemandOf(member.runtime).measured_bytes = member.bytes;
    }
    if (!sound && member.role == Role::kScript) {
      PauseRefills();
      // A preloaded package may have caused the failure.
      DemandOf(member.runtime) = {member.runtime};
    }
    return !sound;
  });
  DropSpares(discards);
}

void UserPool::Shrink(Discards& discards) {
  if (members_.empty()) return Clear(discards);
  // Drop the newest script sandbox first, then the searcher, and last the checker, which is the
  // most expensive to warm up.
  const auto least =
      std::ranges::min_element(members_.rbegin(), members_.rend(), {}, &PooledSandbox::role);
  if (least->role == Role::kScript) {
    Demand& demand = DemandOf(least->runtime);
    demand.measured_bytes = std::max(demand.ExpectedBytes(), least->bytes);
  }
  discards.splice(discards.end(), members_, std::prev(least.base()));
  PauseRefills();
}

void UserPool::Clear(Discards& discards) {
  discards.splice(discards.end(), members_);
  discards.push_back({.gateway = std::move(gateway_)});
  refill_bytes_ = 0;  // Otherwise a pool with nothing left to drop could stay over its limit.
  PauseRefills();
}

PoolUsage UserPool::Usage(absl::Time now) const {
  return {.uid = pool_key_.uid,
          .last_used = last_used_,
          .bytes = Bytes(),
          .limit = pool_key_.grant.limits().warm_mb() * kMiB,
          .wanted_bytes = RefillTime() <= now ? NeediestDemand()->ExpectedPeakBytes() : 0};
}

size_t UserPool::warming() const {
  return std::ranges::count(members_, true, &PooledSandbox::warming);
}

absl::Time UserPool::RefillTime() const {
  return NeediestDemand() != nullptr && !refilling_ ? refill_at_ : absl::InfiniteFuture();
}

v1::WarmStatus UserPool::Status() const {
  v1::WarmStatus status;
  status.set_ready_sandboxes(Count(Role::kScript) - warming());
  status.set_warming_sandboxes(warming());
  status.set_checker(Count(Role::kChecker) > 0);
  status.set_searcher(Count(Role::kSearcher) > 0);
  status.set_memory_bytes(Bytes());
  for (const Demand& demand : demands_) {
    status.mutable_packages()->Add(demand.packages.begin(), demand.packages.end());
  }
  return status;
}

size_t UserPool::CountReady(const Runtime* runtime) const {
  return std::ranges::count(members_, runtime, &PooledSandbox::runtime);
}

size_t UserPool::Count(Role role) const {
  return std::ranges::count(members_, role, &PooledSandbox::role);
}

uint64_t UserPool::Bytes() const {
  uint64_t bytes = gateway_ ? kGatewayBytes : 0;
  bytes += refill_bytes_;
  for (const PooledSandbox& member : members_) {
    const auto demand = std::ranges::find(demands_, member.runtime, &Demand::runtime);
    const bool is_growing = member.warming && demand != demands_.end();
    bytes += is_growing ? std::max(member.bytes, demand->ExpectedBytes()) : member.bytes;
  }
  return bytes;
}

}  // namespace sandy
