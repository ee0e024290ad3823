#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "policy/grant_snapshot.h"
#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/image/package_store.h"
#include "sandyd/mcp_servers/hosted_server.h"
#include "sandyd/mcp_servers/call_limiter.h"

namespace sandy {

// Whom servers are started for, and from what.
struct Patron {
  Payer payer() const { return {subject.uid, mandate.grant.limits()}; }

  audit::Subject subject;
  std::shared_ptr<const Image> image;
  v1::Backend backend_kind;
  Backend* backend;
  policy::Mandate mandate;
};

// How whoever asks for a server follows the work, and gives it up.
struct Watcher {
  Progress progress;
  KeepWaiting keep_waiting;  // Called on several threads, and under locks.
};

// All users' running servers. They stay up between calls, and stop when idle. Thread-safe.
class Fleet {
 public:
  Fleet(PackageShelf& packages, GatewayPool& gateways, audit::Log& audit);

  // The running server for exactly this plan, started if need be. It is in use while it is held.
  absl::StatusOr<std::shared_ptr<Server>> Acquire(const Patron& patron, const ServerPlan& plan,
                                                  absl::Duration start_timeout,
                                                  const Watcher& watcher);

  std::shared_ptr<Turnstile> TurnstileFor(uid_t user, const std::string& server);

  // How many of `wanted` more threads the user's gathers may have now. Each must be dismissed.
  size_t Hire(uid_t user, size_t wanted);
  void Dismiss(uid_t user, size_t count);

  // Stops at once each server for which `objection` gives a cause. Gives how many.
  size_t StopWhere(const std::function<std::string(const policy::Mandate&)>& objection);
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
    policy::Mandate mandate;
    std::shared_ptr<Server> server;  // Null while it starts.

    // Only the fleet hands out copies, and only under its mutex.
    bool IsIdle() const { return server.use_count() == 1; }
  };
  // Servers are destroyed with no lock held.
  using Slots = std::list<Slot>;

  // Needs `mutex_`. Gives whether the user has room for one more.
  bool MakeRoom(uid_t user, uint32_t most, Slots& dropped);
  absl::StatusOr<std::shared_ptr<Server>> Start(const Patron& patron, const ServerPlan& plan,
                                                absl::Duration timeout, const Watcher& watcher);
  absl::StatusOr<InstalledPackage> Obtain(const Patron& patron, const ServerPlan& plan,
                                          const Watcher& watcher);
  template <typename Predicate>
  void Drop(Slots& dropped, Predicate matches);
  void StopIdle(const std::stop_token& stop);

  PackageShelf& packages_;
  GatewayPool& gateways_;
  audit::Log& audit_;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Slots slots_;
  std::map<std::pair<uid_t, std::string>, std::shared_ptr<Turnstile>> turnstiles_;
  std::map<uid_t, size_t> hired_;
  std::jthread reaper_;
};

}  // namespace sandy
