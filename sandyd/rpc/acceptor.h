#pragma once

#include <list>
#include <map>
#include <memory>

#include "sandyd/daemon.h"
#include "sandyd/rpc/accounts.h"
#include "sandyd/rpc/caller_names.h"
#include "sandyd/rpc/channel_server.h"
#include "sandyd/rpc/gate.h"
#include "sandyd/rpc/stall_watch.h"

namespace sandy {

// Accepts connections, asks the kernel whose each is, and hands it to that identity's server. For
// one thread, which it never makes wait for the directory.
class Acceptor {
 public:
  // A client that takes or sends nothing for `stall_limit` in mid-call is cut off.
  Acceptor(const Daemon& daemon, Gate& gate, CallerNames names, absl::Duration stall_limit)
      : daemon_(daemon), gate_(gate), names_(std::move(names)), stalls_(stall_limit) {}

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
    int unread_bytes = 0;  // What sandyd has written and the client has not read.
    absl::Time last_read = opened;
  };

  // A connection whose user's name is being looked up.
  struct Unnamed {
    UniqueFd socket;
    PeerIds peer;
  };

  // Gives one answer to every call.
  struct Refuser {
    std::unique_ptr<ChannelServer> server;
    absl::Time last_used;
  };

  void AcceptWaiting(int listener);
  absl::Status Identify(UniqueFd socket);
  void RouteNamed();
  absl::Status Route(UniqueFd socket, const policy::Caller& caller);
  absl::StatusOr<Identity*> IdentityOf(const policy::Caller& caller);
  absl::StatusOr<ChannelServer*> RefuserFor(const absl::Status& refusal);
  void DropIdle();
  void CutOffStalled();

  const Daemon& daemon_;
  Gate& gate_;
  CallerNames names_;
  StallWatch stalls_;
  absl::Time next_stall_check_ = absl::InfinitePast();
  std::unique_ptr<ChannelServer> for_strangers_;
  std::map<std::string, Refuser> refusers_;  // For all other refusals, by their answer.
  std::list<Identity> identities_;
  std::list<Connection> connections_;
  std::list<Unnamed> unnamed_;
  absl::Time accept_again_ = absl::InfinitePast();
};

}  // namespace sandy
