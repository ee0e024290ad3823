#pragma once

#include <condition_variable>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/image/manager.h"
#include "sandyd/pool/user_pool.h"

namespace sandy {

// Prepares sandboxes before they are requested. For each user who has run something recently, it
// keeps ready sandboxes, a gateway, a type checker and a searcher. Nothing is shared between users,
// and a sandbox that has run a script is never reused. Thread-safe.
class WarmPool {
 public:
  WarmPool(const policy::LivePolicy& policy, const ImageManager& images, GatewayPool& gateways);

  // A ready sandbox, or else a new one. Unless this fails, FinishRun must follow.
  struct ForRun {
    PooledSandbox pooled;
    bool warm;
  };
  absl::StatusOr<ForRun> StartRun(const PoolKey& pool_key);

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
  absl::StatusOr<PooledSandbox> PrepareAhead(const PoolKey& pool_key,
                                             const std::vector<std::string>& packages);

  // These need the mutex. OpenUserPool replaces a pool that was made for another grant or image.
  UserPool& OpenUserPool(const PoolKey& pool_key);
  UserPool* FindUserPool(const PoolKey& pool_key);
  // Enforces the memory limits, and returns a user's pool that may now grow, or null.
  UserPool* EnforceLimits();
  absl::Time NextCheckTime() const;
  void Wake();

  void KeepWarm(const std::stop_token& stop);
  // Destroys what was discarded, or else prepares one sandbox. Gives false if there was neither.
  bool Work();
  // Runs Refill on a new thread. Returns false if no thread could be started.
  bool RefillInBackground(const PoolKey& pool_key, const std::vector<std::string>& packages);
  void Refill(PoolKey pool_key, const std::vector<std::string>& packages);

  const policy::LivePolicy& policy_;
  const ImageManager& images_;
  GatewayPool& gateways_;

  std::mutex work_mutex_;  // Held by `keeper_` while it is building or destroying sandboxes.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
  std::map<uid_t, UserPool> user_pools_;
  Discards discards_;  // Destroyed by `keeper_`, so that no run waits for that.
  std::list<std::future<void>> slow_refills_;  // Used only by `keeper_`. Each joins when destroyed.
  std::jthread keeper_;                        // Last, as it uses the rest.
};

}  // namespace sandy
