#pragma once

#include <list>
#include <map>
#include <memory>

#include "sandyd/daemon.h"
#include "sandyd/rpc/accounts.h"
#include "sandyd/rpc/channel_server.h"
#include "sandyd/rpc/gate.h"

namespace sandy {

// Accepts connections, asks the kernel whose each is, and hands it to that identity's server. For
// one thread.
class FrontDoor {
 public:
  explicit FrontDoor(const Daemon& daemon) : daemon_(daemon), gate_(daemon.policy, *daemon.audit) {}

  // Serves until `stop_fd` is readable.
  absl::Status Run(int listener, int stop_fd);

 private:
  struct Identity {
    policy::Caller caller;
    std::unique_ptr<ChannelServer> server;
    absl::Time last_connected;
  };

  // gRPC owns each connection's descriptor. A duplicate shows when it closes, and can close it.
  struct Connection {
    UniqueFd duplicate;
    uid_t uid;
    Identity* identity;  // Null for a caller with no grant.
    absl::Time opened;
  };

  void AcceptWaiting(int listener);
  absl::StatusOr<policy::Caller> Identify(int socket);
  absl::Status Route(UniqueFd socket);
  absl::StatusOr<Identity*> IdentityOf(const policy::Caller& caller);
  void DropIdle();

  const Daemon& daemon_;
  Gate gate_;
  std::unique_ptr<ChannelServer> refusing_;
  std::list<Identity> identities_;
  std::list<Connection> connections_;
  // Kept for a moment, so that a loop of connections does not cost a directory lookup each.
  std::map<PeerIds, policy::Caller> named_;
  absl::Time names_expire_ = absl::InfinitePast();
  absl::Time accept_again_ = absl::InfinitePast();
};

}  // namespace sandy
