#pragma once

#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "policy/grant_snapshot.h"
#include "sandyd/installation.h"
#include "sandyd/jails/jail.h"
#include "sandyd/remote/homes.h"
#include "sandyd/remote/shim_config.h"

namespace sandy {

// A remote user's sandy-mcp, in a jail with no network and no file of the host's but its own code,
// the user's home and a copy of the grant's server config. It calls sandyd as any client does, but
// through a socket that only this jail has, so whoever connects there is that user. Thread-safe.
class ShimJail {
 public:
  struct Deps {
    const Installation& installation;
    Jailer& jailer;
    const Homes& homes;
  };
  static absl::StatusOr<std::unique_ptr<ShimJail>> Start(const Deps& deps,
                                                         const policy::GrantSnapshot& user,
                                                         const v1::OidcSettings& oidc,
                                                         const ShimConfig& config);

  ShimJail(std::unique_ptr<Jail> jail, UniqueFd listener, Channel control, UniqueFd log);
  ShimJail(const ShimJail&) = delete;
  ShimJail& operator=(const ShimJail&) = delete;
  ~ShimJail();

  // Gives the shim a new channel, on which it takes one request.
  absl::StatusOr<Channel> OpenChannel(const std::string& no_room);

  int listener() const { return listener_.get(); }
  bool HasEnded() const;
  void Kill() const { jail_->Kill(); }

 private:
  std::unique_ptr<Jail> jail_;
  const UniqueFd listener_;
  absl::Mutex mutex_;
  const Channel control_ ABSL_GUARDED_BY(mutex_);
  const UniqueFd log_;
};

}  // namespace sandy
