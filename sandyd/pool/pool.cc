#include "sandyd/pool/pool.h"

#include <algorithm>
#include <set>

#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "sandyd/pool/specs.h"

namespace sandy {
namespace {

constexpr absl::Duration kLookWhileWarming = absl::Milliseconds(50);
constexpr absl::Duration kLookWhileWaiting = absl::Seconds(1);
constexpr absl::Duration kLookAfterChange = absl::Milliseconds(10);

}  // namespace

WarmPool::WarmPool(const policy::LivePolicy& policy, const ImageManager& images,
                   GatewayPool& gateways)
    : policy_(policy),
      images_(images),
      gateways_(gateways),
      keeper_([this](const std::stop_token& stop) { KeepWarm(stop); }) {}

absl::StatusOr<WarmPool::ForRun> WarmPool::StartRun(const PoolKey& pool_key) {
  absl::ReleasableMutexLock lock(&mutex_);
  UserPool& user_pool = OpenUserPool(pool_key);
  std::optional<PooledSandbox> ready =
      user_pool.Take(PooledSandbox::Role::kScript, pool_key, discards_);
  user_pool.Start(pool_key);
  lock.Release();

  if (ready && (!ready->warming || ready->sandbox->SetBackground(false).ok())) {
    return ForRun{*std::move(ready), /*warm=*/true};
  }
  absl::StatusOr<PooledSandbox> built = Prepare(pool_key);
  if (built.ok()) return ForRun{*std::move(built), /*warm=*/false};
  FinishRun(pool_key, nullptr, {});
  return built.status();
}

void WarmPool::FinishRun(const PoolKey& pool_key, std::shared_ptr<GatewayLink> gateway,
                         const std::vector<std::string>& packages) {
  const absl::MutexLock lock(&mutex_);
  if (UserPool* const user_pool = FindUserPool(pool_key))
    user_pool->Finish(pool_key, gateway, packages, discards_);
  discards_.push_back({.gateway = std::move(gateway)});
  Wake();
}

std::optional<PooledSandbox> WarmPool::Borrow(const PoolKey& pool_key, PooledSandbox::Role role) {
  const absl::MutexLock lock(&mutex_);
  return OpenUserPool(pool_key).Take(role, pool_key, discards_);
}

void WarmPool::Keep(const PoolKey& pool_key, PooledSandbox pooled) {
  const absl::MutexLock lock(&mutex_);
  if (UserPool* const user_pool = FindUserPool(pool_key)) {
    user_pool->Put(std::move(pooled), discards_);
  } else {
    discards_.push_back(std::move(pooled));
  }
  // Do not wake `keeper_`: it runs within a second anyway, and would take CPU time from the run.
}

void WarmPool::RetireAll() {
  const absl::MutexLock work(&work_mutex_);
  Discards discards;
  const absl::MutexLock lock(&mutex_);
  for (auto& [uid, user_pool] : user_pools_) user_pool.Clear(discards_);
  user_pools_.clear();
  discards.swap(discards_);
}

void WarmPool::RetireOutdated() {
  std::set<std::string> grants;
  const auto policy = policy_.Get();
  for (const v1::Grant& grant : policy->proto().grant()) grants.insert(grant.SerializeAsString());
  const absl::MutexLock lock(&mutex_);
  for (auto next = user_pools_.begin(); next != user_pools_.end();) {
    const auto entry = next++;
    const bool has_grant = grants.contains(entry->second.pool_key().grant.SerializeAsString());
    if (has_grant && !policy->IsRevoked(entry->first)) continue;
    entry->second.Clear(discards_);
    user_pools_.erase(entry);
    Wake();
  }
}

v1::WarmStatus WarmPool::Status(uid_t uid) {
  const absl::MutexLock lock(&mutex_);
  const auto found = user_pools_.find(uid);
  return found == user_pools_.end() ? v1::WarmStatus() : found->second.Status();
}

absl::StatusOr<PooledSandbox> WarmPool::Prepare(const PoolKey& pool_key) {
  ASSIGN_OR_RETURN(auto gateway, gateways_.Acquire(pool_key.quota_owner(), pool_key.image));
  return PrepareWith(pool_key, std::move(gateway));
}

absl::StatusOr<PooledSandbox> WarmPool::PrepareAlone(const PoolKey& pool_key) {
  ASSIGN_OR_RETURN(auto gateway, gateways_.StartUnshared(pool_key.quota_owner(), pool_key.image));
  return PrepareWith(pool_key, std::move(gateway));
}

absl::StatusOr<PooledSandbox> WarmPool::PrepareWith(const PoolKey& pool_key,
                                                    std::shared_ptr<GatewayLink> gateway) {
  PooledSandbox pooled = {.role = PooledSandbox::Role::kScript,
                          .backend = pool_key.backend,
                          .runtime = pool_key.runtime,
                          .tool_prefixes = pool_key.tool_prefixes};
  pooled.gateway = std::move(gateway);
  ASSIGN_OR_RETURN(const SandboxSpec spec, ScriptSpec(pool_key, pooled.gateway->ca_pem()));
  ASSIGN_OR_RETURN(pooled.sandbox, pool_key.backend->Prepare(spec));
  return pooled;
}

absl::StatusOr<PooledSandbox> WarmPool::PrepareAhead(const PoolKey& pool_key,
                                                     const std::vector<std::string>& packages) {
  ASSIGN_OR_RETURN(PooledSandbox pooled, Prepare(pool_key));
  RETURN_IF_ERROR(pooled.sandbox->SetBackground(true));
  pooled.warming = true;
  pooled.packages = packages;
  guest::ToRunner message;
  message.mutable_preload()->mutable_packages()->Assign(packages.begin(), packages.end());
  RETURN_IF_ERROR(pooled.sandbox->program().Send(message, absl::Now()));
  return pooled;
}

UserPool& WarmPool::OpenUserPool(const PoolKey& pool_key) {
  if (UserPool* const user_pool = FindUserPool(pool_key)) return *user_pool;
  if (auto other = user_pools_.extract(pool_key.uid)) other.mapped().Clear(discards_);
  Wake();
  return user_pools_.try_emplace(pool_key.uid, pool_key, policy_.Get()->proto().warm().sandboxes())
      .first->second;
}

UserPool* WarmPool::FindUserPool(const PoolKey& pool_key) {
  const auto found = user_pools_.find(pool_key.uid);
  return found != user_pools_.end() && found->second.Serves(pool_key) ? &found->second : nullptr;
}

UserPool* WarmPool::EnforceLimits() {
  const absl::Time now = absl::Now();
  const std::shared_ptr<const Image> image = images_.Acquire().value_or(nullptr);
  const v1::WarmSettings settings = policy_.Get()->proto().warm();
  size_t warming = 0;
  for (auto next = user_pools_.begin(); next != user_pools_.end();) {
    const auto entry = next++;
    UserPool& user_pool = entry->second;
    if (user_pool.pool_key().image != image ||
        user_pool.IsIdleSince(now - absl::Seconds(settings.idle_seconds()))) {
      user_pool.Clear(discards_);
      user_pools_.erase(entry);
      continue;
    }
    user_pool.RefreshMembers(discards_);
    // Only so many sandboxes warm up at once. A user's runs can starve their own for any length of
    // time, so those are not counted, or they would keep everyone else's from starting.
    if (!user_pool.has_runs()) warming += user_pool.warming();
  }
  while (true) {
    std::vector<PoolUsage> usages;
    usages.reserve(user_pools_.size());
    for (const auto& [uid, user_pool] : user_pools_) usages.push_back(user_pool.Usage(now));
    const auto step = NextStep(std::move(usages), settings.memory_mb() * kMiB, now);
    if (!step) return nullptr;
    UserPool& user_pool = user_pools_.at(step->uid);
    if (step->kind == BudgetStep::Kind::kGrow) {
      return warming < std::max(2U, std::thread::hardware_concurrency()) ? &user_pool : nullptr;
    }
    user_pool.Shrink(discards_);
  }
}

absl::Time WarmPool::NextCheckTime() const {
  const absl::Time now = absl::Now();
  absl::Time next = absl::InfiniteFuture();
  for (const auto& [uid, user_pool] : user_pools_) {
    next = std::min(next, now + (user_pool.warming() > 0 ? kLookWhileWarming : kLookWhileWaiting));
    if (user_pool.RefillTime() > now) next = std::min(next, user_pool.RefillTime());
  }
  return next;
}

void WarmPool::Wake() {
  woken_ = true;
  changed_.SignalAll();
}

void WarmPool::KeepWarm(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (Work()) continue;
    absl::ReleasableMutexLock lock(&mutex_);
    const absl::Duration pause = std::min(NextCheckTime() - absl::Now(), absl::Hours(1));
    changed_.WaitFor(&mutex_, stop, pause,
                     [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return woken_; });
    if (!std::exchange(woken_, false)) continue;
    lock.Release();
    // Let the run that woke this thread send its reply first.
    SleepUntil(After(kLookAfterChange), stop);
  }
}

bool WarmPool::Work() {
  const absl::MutexLock work(&work_mutex_);
  Discards discards;
  absl::ReleasableMutexLock lock(&mutex_);
  UserPool* const growing = EnforceLimits();
  discards.swap(discards_);
  if (growing == nullptr || !discards.empty()) return !discards.empty();
  const auto [pool_key, packages] = growing->BeginRefill();
  lock.Release();

  // Booting a microVM or starting a container can be slow, and must not delay other users' refills.
  if (pool_key.backend == pool_key.worker_backend || !RefillInBackground(pool_key, packages)) {
    Refill(pool_key, packages);
  }
  return true;
}

bool WarmPool::RefillInBackground(const PoolKey& pool_key,
                                  const std::vector<std::string>& packages) {
  slow_refills_.remove_if([](const std::future<void>& done) {
    return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    slow_refills_.push_back(
        std::async(std::launch::async, &WarmPool::Refill, this, pool_key, packages));
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

// By value, so that a finished thread holds no image.
void WarmPool::Refill(PoolKey pool_key, const std::vector<std::string>& packages) {  // NOLINT
  absl::StatusOr<PooledSandbox> ready = PrepareAhead(pool_key, packages);
  LogIfError(ready.status(), "prepare a sandbox ahead");
  const absl::MutexLock lock(&mutex_);
  UserPool* const user_pool = FindUserPool(pool_key);
  if (user_pool != nullptr) user_pool->EndRefill();
  if (!ready.ok()) {
    if (user_pool != nullptr) user_pool->PauseRefills();
  } else if (user_pool != nullptr && gateways_.IsCurrent(*ready->gateway, pool_key.quota_owner())) {
    user_pool->Put(*std::move(ready), discards_);
  } else {
    discards_.push_back(*std::move(ready));
  }
  if (pool_key.backend != pool_key.worker_backend) Wake();
}

}  // namespace sandy
