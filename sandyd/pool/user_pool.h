#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/pool/budget.h"
#include "sandyd/pool/pool_key.h"
#include "sandyd/pool/recent_packages.h"

namespace sandy {

// A sandbox that is in the pool, or was just taken from it.
struct PooledSandbox {
  enum class Role {
    kScript,  // Has never had a user's code, data or credentials, and will serve one run.
    kSearcher,
    kChecker,
  };

  Role role;
  Backend* backend;
  std::shared_ptr<GatewayLink> gateway;  // The gateway whose CA a script's sandbox trusts.
  std::unique_ptr<Sandbox> sandbox;
  const Runtime* runtime = nullptr;  // Null for a worker.
  ToolPrefixes tool_prefixes;
  std::vector<std::string> packages;  // What it was told to preload.
  bool warming = false;
  uint64_t bytes = 0;
};

// Discarded sandboxes and gateways, to be destroyed once no lock is held.
using Discards = std::list<PooledSandbox>;

// The ready sandboxes, workers and gateway of one user, under one grant and one image. Not
// thread-safe.
class UserPool {
 public:
  UserPool(PoolKey pool_key, uint32_t most_ready)
      : pool_key_(std::move(pool_key)), most_ready_(most_ready) {}

  const PoolKey& pool_key() const { return pool_key_; }
  bool Serves(const PoolKey& pool_key) const;

  // Takes the oldest live sandbox with this role that was built as `pool_key` says.
  std::optional<PooledSandbox> Take(PooledSandbox::Role role, const PoolKey& pool_key,
                                    Discards& discards);
  void Put(PooledSandbox pooled, Discards& discards);

  // Start and Finish bracket a run, whether it took its sandbox from the pool or built one.
  void Start(const PoolKey& pool_key);
  void Finish(const PoolKey& pool_key, std::shared_ptr<GatewayLink> gateway,
              const std::vector<std::string>& packages, Discards& discards);

  // Stops refills until the next run has ended. For failures that a retry would only repeat.
  void PauseRefills() { refill_at_ = absl::InfiniteFuture(); }

  // Notes which sandboxes have finished warming, discards dead ones, and measures their memory.
  void RefreshMembers(Discards& discards);
  // Discards the least useful sandbox, or the gateway if no sandbox is left.
  void Shrink(Discards& discards);
  void Clear(Discards& discards);

  PoolUsage Usage(absl::Time now) const;
  bool IsIdleSince(absl::Time time) const { return running_ == 0 && last_used_ < time; }
  bool has_runs() const { return running_ > 0; }
  size_t warming() const;
  // When the next refill may start, or the infinite future if none is wanted.
  absl::Time RefillTime() const;
  // These bracket the preparing of one sandbox at a time. Begin only while a refill is wanted.
  struct Refill {
    PoolKey pool_key;
    std::vector<std::string> packages;
  };
  Refill BeginRefill();
  void EndRefill();
  v1::WarmStatus Status() const;

 private:
  // A language that the user has run, and is likely to run again.
  struct Demand {
    uint64_t ExpectedBytes() const;
    uint64_t ExpectedPeakBytes() const { return std::max(ExpectedBytes(), peak_bytes); }

    const Runtime* runtime;
    std::vector<std::string> packages;  // The most recently imported first.
    uint64_t measured_bytes = 0;  // The memory use of the last sandbox that preloaded `packages`.
    uint64_t peak_bytes = 0;      // The most that such a sandbox has used while it warmed up.
    RecentPackages history;
  };

  // The language with the fewest ready sandboxes, and of those the one used last. Null if all have
  // enough.
  const Demand* NeediestDemand() const;
  Demand& DemandOf(const Runtime* runtime);
  // A spare is a ready sandbox of a language that has another.
  bool HasRoomForSpares(uint64_t more_bytes) const;
  // Discards spares until there is room for them, counting a sandbox that is yet to be prepared.
  void DropSpares(Discards& discards);
  size_t CountReady(const Runtime* runtime) const;
  size_t Count(PooledSandbox::Role role) const;
  uint64_t Bytes() const;
  // Drops outdated gateways, and the sandboxes that trust their CA.
  void DropStaleGateways(Discards& discards);
  template <typename Predicate>
  void Discard(Discards& discards, Predicate matches);

  PoolKey pool_key_;
  const uint32_t most_ready_;
  std::list<PooledSandbox> members_;
  std::shared_ptr<GatewayLink> gateway_;
  std::list<Demand> demands_;  // The most recently used first.
  uint32_t running_ = 0;
  bool refilling_ = false;
  uint64_t refill_bytes_ = 0;  // What the sandbox that is being prepared is expected to use.
  absl::Time last_used_ = absl::Now();
  absl::Time last_finished_ = absl::InfinitePast();
  absl::Time refill_at_ = absl::InfiniteFuture();
};

}  // namespace sandy
