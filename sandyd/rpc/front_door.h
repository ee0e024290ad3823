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
  FrontDoor(const Daemon& daemon, Gate& gate) : daemon_(daemon), gate_(gate) {}

  // Comes first.
  absl::Status Open();

  // Waits for a connection to come or go, for `wake_fd` to be readable, or for `most` to pass.
  absl::Status Turn(int listener, int wake_fd, absl::Duration most);

  // Comes last. All calls in progress share one moment in which to finish, and none outlasts this.
  void Close();

 private:
  struct Identity {
    policy::Caller caller;
    std::unique_ptr<ChannelServer> server;
    absl::Time last_connected = absl::Now();
    absl::Time last_welcome = absl::Now();  // When the policy was last seen to name it.
  };

  // gRPC owns each connection's descriptor. A duplicate shows when it closes, and can close it.
  struct Connection {
    UniqueFd duplicate;
    uid_t uid;
    Identity* identity;  // Null if it is only told why it is refused.
    absl::Time opened;
  };

  void AcceptWaiting(int listener);
  absl::StatusOr<policy::Caller> Identify(int socket);
  absl::Status Route(UniqueFd socket);
  absl::StatusOr<Identity*> IdentityOf(const policy::Caller& caller);
  void DropIdle();

  const Daemon& daemon_;
  Gate& gate_;
  std::unique_ptr<ChannelServer> for_strangers_;
  std::unique_ptr<ChannelServer> for_excess_;
  std::list<Identity> identities_;
  std::list<Connection> connections_;
  // Kept for a moment, so that a loop of connections does not cost a directory lookup each.
  std::map<PeerIds, policy::Caller> named_;
  absl::Time names_expire_ = absl::InfinitePast();
  absl::Time accept_again_ = absl::InfinitePast();
};

}  // namespace sandy
