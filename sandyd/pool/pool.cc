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

absl::StatusOr<WarmPool::ForRun> WarmPool::StartRun(const Tenant& tenant) {
  std::unique_lock lock(mutex_);
  Berth& berth = OpenBerth(tenant);
  std::optional<Pooled> ready = berth.Take(Pooled::Role::kScript, tenant.backend, discards_);
  berth.Start(tenant);
  lock.unlock();

  if (ready && (!ready->warming || ready->sandbox->SetBackground(false).ok())) {
    return ForRun{*std::move(ready), /*warm=*/true};
  }
  absl::StatusOr<Pooled> built = Prepare(tenant);
  if (built.ok()) return ForRun{*std::move(built), /*warm=*/false};
  FinishRun(tenant, nullptr, {});
  return built.status();
}

void WarmPool::FinishRun(const Tenant& tenant, std::shared_ptr<GatewayLink> gateway,
                         const std::vector<std::string>& packages) {
  const std::lock_guard lock(mutex_);
  if (Berth* const berth = FindBerth(tenant)) berth->Finish(gateway, packages, discards_);
  discards_.push_back({.gateway = std::move(gateway)});
  Wake();
}

std::optional<Pooled> WarmPool::Borrow(const Tenant& tenant, Pooled::Role role) {
  const std::lock_guard lock(mutex_);
  return OpenBerth(tenant).Take(role, tenant.resident_backend, discards_);
}

void WarmPool::Keep(const Tenant& tenant, Pooled pooled) {
  const std::lock_guard lock(mutex_);
  if (Berth* const berth = FindBerth(tenant)) {
    berth->Put(std::move(pooled), discards_);
  } else {
    discards_.push_back(std::move(pooled));
  }
  // The keeper will come by within a second. Waking it would only take CPU time from the run.
}

void WarmPool::RetireAll() {
  const std::lock_guard work(work_mutex_);
  Discards discards;
  const std::lock_guard lock(mutex_);
  for (auto& [uid, berth] : berths_) berth.Clear(discards_);
  berths_.clear();
  discards.swap(discards_);
}

void WarmPool::RetireOutdated() {
  std::set<std::string> grants;
  const auto policy = policy_.Get();
  for (const v1::Grant& grant : policy->proto().grant()) grants.insert(grant.SerializeAsString());
  const std::lock_guard lock(mutex_);
  for (auto next = berths_.begin(); next != berths_.end();) {
    const auto entry = next++;
    const bool has_grant = grants.contains(entry->second.tenant().grant.SerializeAsString());
    if (has_grant && !policy->IsRevoked(entry->first)) continue;
    entry->second.Clear(discards_);
    berths_.erase(entry);
    Wake();
  }
}

v1::WarmStatus WarmPool::Status(uid_t uid) {
  const std::lock_guard lock(mutex_);
  const auto found = berths_.find(uid);
  return found == berths_.end() ? v1::WarmStatus() : found->second.Status();
}

absl::StatusOr<Pooled> WarmPool::Prepare(const Tenant& tenant) {
  Pooled pooled = {.role = Pooled::Role::kScript, .backend = tenant.backend};
  ASSIGN_OR_RETURN(pooled.gateway, gateways_.Acquire(tenant.payer(), tenant.image));
  ASSIGN_OR_RETURN(pooled.sandbox,
                   tenant.backend->Prepare(ScriptSpec(tenant.image, tenant.uid, tenant.grant,
                                                      pooled.gateway->ca_pem())));
  return pooled;
}

absl::StatusOr<Pooled> WarmPool::PrepareAhead(const Tenant& tenant,
                                              const std::vector<std::string>& packages) {
  ASSIGN_OR_RETURN(Pooled pooled, Prepare(tenant));
  RETURN_IF_ERROR(pooled.sandbox->SetBackground(true));
  pooled.warming = true;
  pooled.packages = packages;
  guest::ToRunner message;
  message.mutable_preload()->mutable_packages()->Assign(packages.begin(), packages.end());
  RETURN_IF_ERROR(pooled.sandbox->program().Send(message, absl::Now()));
  return pooled;
}

Berth& WarmPool::OpenBerth(const Tenant& tenant) {
  if (Berth* const berth = FindBerth(tenant)) return *berth;
  if (auto other = berths_.extract(tenant.uid)) other.mapped().Clear(discards_);
  Wake();
  return berths_.try_emplace(tenant.uid, tenant, policy_.Get()->proto().warm().sandboxes())
      .first->second;
}

Berth* WarmPool::FindBerth(const Tenant& tenant) {
  const auto found = berths_.find(tenant.uid);
  return found != berths_.end() && found->second.Serves(tenant) ? &found->second : nullptr;
}

Berth* WarmPool::Tidy() {
  const absl::Time now = absl::Now();
  const std::shared_ptr<const Image> image = images_.Acquire().value_or(nullptr);
  const v1::WarmSettings settings = policy_.Get()->proto().warm();
  size_t warming = 0;
  for (auto next = berths_.begin(); next != berths_.end();) {
    const auto entry = next++;
    Berth& berth = entry->second;
    if (berth.tenant().image != image ||
        berth.IsIdleSince(now - absl::Seconds(settings.idle_seconds()))) {
      berth.Clear(discards_);
      berths_.erase(entry);
      continue;
    }
    berth.Survey(discards_);
    warming += berth.warming();
  }
  while (true) {
    std::vector<Holding> holdings;
    holdings.reserve(berths_.size());
    for (const auto& [uid, berth] : berths_) holdings.push_back(berth.AsHolding(now));
    const auto step = NextStep(std::move(holdings), settings.memory_mb() * kMiB, now);
    if (!step) return nullptr;
    Berth& berth = berths_.at(step->uid);
    if (step->kind == BudgetStep::Kind::kGrow) {
      return warming < std::max(2U, std::thread::hardware_concurrency()) ? &berth : nullptr;
    }
    berth.Shrink(discards_);
  }
}

absl::Time WarmPool::NextLook() const {
  const absl::Time now = absl::Now();
  absl::Time next = absl::InfiniteFuture();
  for (const auto& [uid, berth] : berths_) {
    next = std::min(next, now + (berth.warming() > 0 ? kLookWhileWarming : kLookWhileWaiting));
    if (berth.RefillTime() > now) next = std::min(next, berth.RefillTime());
  }
  return next;
}

void WarmPool::Wake() {
  woken_ = true;
  changed_.notify_all();
}

void WarmPool::KeepWarm(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (Work()) continue;
    std::unique_lock lock(mutex_);
    const auto pause =
        absl::ToChronoMicroseconds(std::min(NextLook() - absl::Now(), absl::Hours(1)));
    changed_.wait_for(lock, stop, pause, [this] { return woken_; });
    if (!std::exchange(woken_, false)) continue;
    lock.unlock();
    SleepUntil(After(kLookAfterChange), stop);  // The run that woke us has a reply to send.
  }
}

bool WarmPool::Work() {
  const std::lock_guard work(work_mutex_);
  Discards discards;
  std::unique_lock lock(mutex_);
  Berth* const growing = Tidy();
  discards.swap(discards_);
  if (growing == nullptr || !discards.empty()) return !discards.empty();
  const Tenant tenant = growing->tenant();
  const std::vector<std::string> packages = growing->packages();
  growing->SetRefilling(true);
  lock.unlock();

  // A boot or an engine can take long, and must not hold up other users' refills.
  if (tenant.backend == tenant.resident_backend || !RefillApart(tenant, packages)) {
    Refill(tenant, packages);
  }
  return true;
}

bool WarmPool::RefillApart(const Tenant& tenant, const std::vector<std::string>& packages) {
  slow_refills_.remove_if([](const std::future<void>& done) {
    return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    slow_refills_.push_back(
        std::async(std::launch::async, &WarmPool::Refill, this, tenant, packages));
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

// By value, so that a finished thread holds no image.
void WarmPool::Refill(Tenant tenant, const std::vector<std::string>& packages) {  // NOLINT
  absl::StatusOr<Pooled> ready = PrepareAhead(tenant, packages);
  LogIfError(ready.status(), "prepare a sandbox ahead");
  const std::lock_guard lock(mutex_);
  Berth* const berth = FindBerth(tenant);
  if (berth != nullptr) berth->SetRefilling(false);
  if (!ready.ok()) {
    if (berth != nullptr) berth->PauseRefills();
  } else if (berth != nullptr && gateways_.IsCurrent(*ready->gateway, tenant.payer())) {
    berth->Put(*std::move(ready), discards_);
  } else {
    discards_.push_back(*std::move(ready));
  }
  if (tenant.backend != tenant.resident_backend) Wake();
}

}  // namespace sandy
