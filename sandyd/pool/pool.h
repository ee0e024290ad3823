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

// Does the loading before the request comes. For each user who has run something lately it keeps
// ready sandboxes, a gateway, a type checker and a searcher. Nothing passes between users, and a
// sandbox that has had a script never comes back. Thread-safe.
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

  // The user's idle checker or searcher, if there is one; and giving one back that is idle again.
  std::optional<PooledSandbox> Borrow(const PoolKey& pool_key, PooledSandbox::Role role);
  void Keep(const PoolKey& pool_key, PooledSandbox pooled);

  // On return, nothing that was waiting holds the image. A guest that is still booting may.
  void RetireAll();

  // Lets go of what was prepared for a revoked user, or under a grant that the policy no longer has
  // just as it was.
  void RetireOutdated();

  v1::WarmStatus Status(uid_t uid);

 private:
  absl::StatusOr<PooledSandbox> Prepare(const PoolKey& pool_key);
  absl::StatusOr<PooledSandbox> PrepareAhead(const PoolKey& pool_key,
                                             const std::vector<std::string>& packages);

  // These need the mutex. The first replaces a berth that is for another grant or image.
  UserPool& OpenUserPool(const PoolKey& pool_key);
  UserPool* FindUserPool(const PoolKey& pool_key);
  // Enforces the limits, and gives a berth that may now grow.
  UserPool* Tidy();
  absl::Time NextLook() const;
  void Wake();

  void KeepWarm(const std::stop_token& stop);
  // Destroys what was discarded, or else prepares one sandbox. Gives false if there was neither.
  bool Work();
  // On a thread of its own. Gives false if there is none to be had.
  bool RefillApart(const PoolKey& pool_key, const std::vector<std::string>& packages);
  void Refill(PoolKey pool_key, const std::vector<std::string>& packages);

  const policy::LivePolicy& policy_;
  const ImageManager& images_;
  GatewayPool& gateways_;

  std::mutex work_mutex_;  // The keeper holds it for as long as it has sandboxes in hand.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
  std::map<uid_t, UserPool> user_pools_;
  Discards discards_;  // The keeper destroys them, so that no run waits for that.
  std::list<std::future<void>> slow_refills_;  // The keeper's. Each joins when destroyed.
  std::jthread keeper_;                        // Last, as it uses the rest.
};

}  // namespace sandy
