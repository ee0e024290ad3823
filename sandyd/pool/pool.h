#pragma once

#include <future>
#include <list>
#include <map>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/image/manager.h"
#include "sandyd/pool/user_pool.h"

namespace sandy {

// Prepares sandboxes before they are requested. For each user who has run something recently, it
// keeps ready sandboxes for each language that they used, a gateway, a type checker and a searcher.
// Nothing is shared between users, and a sandbox that has run a script is never reused.
// Thread-safe.
class WarmPool {
 public:
  WarmPool(const policy::LivePolicy& policy, const ImageManager& images, GatewayPool& gateways);

  // A ready sandbox, or else a new one. Unless this fails, FinishRun must follow.
  struct ForRun {
    PooledSandbox pooled;
    bool warm;
  };
  absl::StatusOr<ForRun> StartRun(const PoolKey& pool_key);

  // A new sandbox with a gateway of its own, which has none of the user's credentials. The pool
  // keeps nothing of it.
  absl::StatusOr<PooledSandbox> PrepareAlone(const PoolKey& pool_key);

  // `packages` are those that the script imported.
  void FinishRun(const PoolKey& pool_key, std::shared_ptr<GatewayLink> gateway,
                 const std::vector<std::string>& packages);

  // Borrow takes the user's idle checker or searcher, if there is one. Keep returns it to the pool.
  std::optional<PooledSandbox> Borrow(const PoolKey& pool_key, PooledSandbox::Role role);
  void Keep(const PoolKey& pool_key, PooledSandbox pooled);

  // Discards everything pooled. On return no pooled sandbox holds the image, though a guest that is
  // still booting may.
  void RetireAll();

  // Discards what was prepared for a revoked user, or under a grant that has since been changed or
  // removed.
  void RetireOutdated();

  v1::WarmStatus Status(uid_t uid);

 private:
  absl::StatusOr<PooledSandbox> Prepare(const PoolKey& pool_key);
  static absl::StatusOr<PooledSandbox> PrepareWith(const PoolKey& pool_key,
                                                   std::shared_ptr<GatewayLink> gateway);
  absl::StatusOr<PooledSandbox> PrepareAhead(const PoolKey& pool_key,
                                             const std::vector<std::string>& packages);

  // Replaces a pool that was made for another grant or image.
  UserPool& OpenUserPool(const PoolKey& pool_key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  UserPool* FindUserPool(const PoolKey& pool_key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Enforces the memory limits, and returns a user's pool that may now grow, or null.
  UserPool* EnforceLimits() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Time NextCheckTime() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Wake() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void KeepWarm(const std::stop_token& stop);
  // Destroys what was discarded, or else prepares one sandbox. Gives false if there was neither.
  bool Work();
  // Runs Refill on a new thread. Returns false if no thread could be started.
  bool RefillInBackground(const PoolKey& pool_key, const std::vector<std::string>& packages);
  void Refill(PoolKey pool_key, const std::vector<std::string>& packages);

  const policy::LivePolicy& policy_;
  const ImageManager& images_;
  GatewayPool& gateways_;

  // Held by `keeper_` while it is building or destroying sandboxes.
  absl::Mutex work_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  SteadyCondVar changed_;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::map<uid_t, UserPool> user_pools_ ABSL_GUARDED_BY(mutex_);
  // Destroyed by `keeper_`, so that no run waits for that.
  Discards discards_ ABSL_GUARDED_BY(mutex_);
  std::list<std::future<void>> slow_refills_;  // Used only by `keeper_`. Each joins when destroyed.
  std::jthread keeper_;                        // Last, as it uses the rest.
};

}  // namespace sandy
