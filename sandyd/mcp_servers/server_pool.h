#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "policy/grant_tracker.h"
#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/image/manager.h"
#include "sandyd/image/package_store.h"
#include "sandyd/mcp_servers/call_limiter.h"
#include "sandyd/mcp_servers/hosted_server.h"
#include "sandyd/runs/shared_aws.h"

namespace sandy {

// The user for whom servers are started, with the image and back end to use.
struct ServerOwner {
  const policy::GrantSnapshot& snapshot() const { return tracker->start(); }
  QuotaOwner quota_owner() const { return {subject.uid, snapshot().grant.limits()}; }
  // What running a server with this plan takes from the grant.
  policy::GrantUse UseOf(const ServerPlan& plan) const;

  audit::Subject subject;
  std::shared_ptr<const Image> image;
  v1::Backend backend_kind;
  Backend* backend;
  std::shared_ptr<policy::GrantTracker> tracker;  // That of the run or gather that wants them.
  ToolPrefixes tool_prefixes;
};

// Callbacks with which a caller follows a server's progress and cancels the wait.
struct Watcher {
  Progress progress;
  KeepWaiting keep_waiting;  // Called on several threads, and under locks.
};

// All users' running servers. They stay up between calls, and stop when idle. Thread-safe.
class McpServerPool {
 public:
  McpServerPool(PackageStore& packages, GatewayPool& gateways, audit::Log& audit,
                ImageManager& images, SharedAws& aws, MaskedObjects& masked_objects);

  // Returns the running server for exactly this plan, starting it if necessary. The server counts
  // as in use while the pointer is held.
  absl::StatusOr<std::shared_ptr<HostedServer>> Acquire(const ServerOwner& server_owner,
                                                        const ServerPlan& plan,
                                                        absl::Duration start_timeout,
                                                        const Watcher& watcher);

  std::shared_ptr<CallLimiter> LimiterFor(uid_t user, const std::string& server);

  // Reserves up to `wanted` more threads for the user's gathers, and returns how many it got.
  // Return them with ReleaseThreads.
  size_t ReserveThreads(uid_t user, size_t wanted);
  void ReleaseThreads(uid_t user, size_t count);

  // Immediately stops each server for which `objection` returns a cause. Returns how many.
  size_t StopWhere(const std::function<std::string(policy::GrantTracker&)>& objection);
  size_t size();

  // Stops each server once its calls have ended.
  void RetireAll();
  // Stops all at once, and starts no more.
  void Stop();
  bool stopping() const { return stopping_; }

 private:
  struct Slot {
    uid_t user;
    std::string key;
    absl::Duration idle_time;
    std::unique_ptr<policy::GrantTracker> tracker;  // The server's own, which has only its plan.
    std::shared_ptr<HostedServer> server;           // Null while it starts.

    // The count is reliable because only the pool copies the pointer, and only under its mutex.
    bool IsIdle() const { return server.use_count() == 1; }
  };
  // Dropped slots are moved to such a list, so that their servers are destroyed with no lock held.
  using Slots = std::list<Slot>;

  // Gives whether the user has room for one more.
  bool MakeRoom(uid_t user, uint32_t most, Slots& dropped) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::shared_ptr<HostedServer>> Start(const ServerOwner& server_owner,
                                                      const ServerPlan& plan,
                                                      absl::Duration timeout,
                                                      const Watcher& watcher);
  absl::StatusOr<InstalledPackage> Obtain(const ServerOwner& server_owner, const ServerPlan& plan,
                                          const Watcher& watcher);
  template <typename Predicate>
  void Drop(Slots& dropped, Predicate matches) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StopIdle(const std::stop_token& stop);

  PackageStore& packages_;
  GatewayPool& gateways_;
  audit::Log& audit_;
  ImageManager& images_;
  SharedAws& aws_;
  MaskedObjects& masked_objects_;
  std::atomic<bool> stopping_ = false;

  absl::Mutex mutex_;
  SteadyCondVar changed_;
  Slots slots_ ABSL_GUARDED_BY(mutex_);
  std::map<std::pair<uid_t, std::string>, std::shared_ptr<CallLimiter>> limiters_
      ABSL_GUARDED_BY(mutex_);
  std::map<uid_t, size_t> reserved_threads_ ABSL_GUARDED_BY(mutex_);
  std::jthread reaper_;
};

}  // namespace sandy
