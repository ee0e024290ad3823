#pragma once

#include <list>
#include <memory>

#include "sandyd/daemon.h"
#include "sandyd/rpc/accounts.h"
#include "sandyd/rpc/caller_names.h"
#include "sandyd/rpc/caller_socket.h"
#include "sandyd/rpc/channel_server.h"
#include "sandyd/rpc/gate.h"
#include "sandyd/rpc/stall_watch.h"

namespace sandy {

// Accepts connections, gets each peer's identity from the kernel, and hands the connection to that
// identity's gRPC server. A remote user's shim is known by the socket that it was given. A caller
// whom the gate does not admit is told why, and nothing that it sent is read. It runs on one
// thread, which never blocks on the directory service.
class Acceptor {
 public:
  // A client that neither reads nor writes for `stall_limit` during a call is disconnected.
  Acceptor(const Daemon& daemon, Gate& gate, CallerNames names, absl::Duration stall_limit)
      : daemon_(daemon), gate_(gate), names_(std::move(names)), stalls_(stall_limit) {}

  // Call before any other method.
  absl::Status Open();

  // Waits for a connection to come or go, for `wake_fd` to be readable, or for `most` to pass.
  absl::Status Turn(int listener, int wake_fd, absl::Duration most);

  // Call last. Gives the calls in progress one short, shared grace period, and returns once all
  // have ended.
  void Close();

 private:
  struct Identity {
    policy::Caller caller;
    std::unique_ptr<ChannelServer> server;
    absl::Time last_connected = absl::Now();
    // When the policy was last seen to give this caller access.
    absl::Time last_authorized = absl::Now();
  };

  // gRPC owns each connection's descriptor. sandyd keeps a duplicate, to see when the connection
  // closes and to shut it down.
  struct Connection {
    CallerSocket duplicate;
    Identity* identity;    // Never null.
    int unread_bytes = 0;  // What sandyd has written and the client has not read.
    absl::Time last_read = absl::Now();
  };

  // A connection whose user's name is being looked up.
  struct Unnamed {
    CallerSocket socket;
    PeerIds peer;
  };

  void AcceptWaiting(int listener);
  void AcceptShims();
  absl::Status Identify(CallerSocket socket);
  void RouteNamed();
  absl::Status Route(CallerSocket socket, const policy::Caller& caller);
  absl::StatusOr<Identity*> IdentityOf(const policy::Caller& caller);
  void DropIdle();
  void CutOffStalled();

  const Daemon& daemon_;
  Gate& gate_;
  CallerNames names_;
  StallWatch stalls_;
  absl::Time next_stall_check_ = absl::InfinitePast();
  std::unique_ptr<ChannelServer> idle_server_;  // Never handed a connection. See Open.
  std::list<Identity> identities_;
  std::list<Connection> connections_;
  std::list<Unnamed> unnamed_;
  absl::Time accept_again_ = absl::InfinitePast();
};

}  // namespace sandy
