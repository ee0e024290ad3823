#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include <absl/base/call_once.h>
#include <absl/synchronization/mutex.h>

#include "policy/live.h"
#include "sandyd/audit/log.h"
#include "sandyd/remote/shim_jail.h"

namespace sandy {

// Starts remote users' shims as they are needed, and stops them again. A user whose tokens list
// different groups has a shim for each set, as a local user has the groups of each login.
// Thread-safe.
class RemoteShims {
 public:
  static absl::StatusOr<std::unique_ptr<RemoteShims>> Create(const ShimJail::Deps& deps,
                                                             const policy::LivePolicy& policy,
                                                             audit::Log& audit);

  RemoteShims(const ShimJail::Deps& deps, const policy::LivePolicy& policy, audit::Log& audit,
              UniqueFd listeners)
      : deps_(deps), policy_(policy), audit_(audit), listeners_(std::move(listeners)) {}

  // The user's running shim. It counts as having one more call for as long as the result is held.
  absl::StatusOr<std::shared_ptr<ShimJail>> Acquire(const policy::GrantSnapshot& user,
                                                    absl::Time signed_in_until);

  // Readable while a shim waits to connect to sandyd.
  int listeners_fd() const { return listeners_.get(); }
  struct Connection {
    UniqueFd socket;
    policy::Caller caller;
  };
  // Never blocks. NOT_FOUND if no shim waits.
  absl::StatusOr<Connection> Accept();

  // Stops each shim that is idle, or whose user has lost access. `has_runs` says whether a user has
  // unfinished runs, which their shim may be following.
  void Sweep(const std::function<bool(uid_t)>& has_runs);

  size_t count() const;

 private:
  struct Entry {
    const policy::GrantSnapshot user;
    const std::string start_settings;
    absl::once_flag start_once;
    absl::Status started;  // Written once, under `start_once`.
    // The rest is guarded by mutex_.
    std::unique_ptr<ShimJail> jail;  // Null until it has started.
    size_t calls = 0;
    bool is_retired = false;  // It gets no more calls.
    absl::Time last_call = absl::Now();
    absl::Time signed_in_until = absl::InfinitePast();
  };

  absl::StatusOr<std::shared_ptr<Entry>> Reserve(const policy::GrantSnapshot& user,
                                                 const std::string& start_settings,
                                                 absl::Time signed_in_until);
  absl::Status Start(Entry& entry, const ShimConfig& config);
  absl::Status RecordSignIn(const policy::GrantSnapshot& user);

  const ShimJail::Deps deps_;
  const policy::LivePolicy& policy_;
  audit::Log& audit_;
  const UniqueFd listeners_;  // An epoll set of the shims' listeners.
  mutable absl::Mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
