#include "sandyd/rpc/acceptor.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "proto/refusal.h"
#include "sandy/v1/sandy.grpc.pb.h"
#include "sandyd/rpc/service.h"

namespace sandy {
namespace {

// How long a caller who has lost all access keeps a connection, so that its calls can be told why.
constexpr absl::Duration kLostAccessTime = absl::Seconds(5);
constexpr absl::Duration kIdleServerTime = absl::Seconds(60);
constexpr absl::Duration kClosingTime = absl::Seconds(2);
constexpr absl::Duration kTick = absl::Seconds(1);
// Past these limits, a connection is authorized without its user's name, which can never give it
// more access.
constexpr size_t kMaxUnnamedPerUser = 64;
constexpr size_t kMaxUnnamed = 256;
constexpr int kAcceptsPerTurn = 32;

// Tells a caller why it is refused, and closes the socket with whatever the caller sent unread.
// That resets the connection, but Linux delivers the line before it reports the reset.
void TurnAway(CallerSocket socket, const absl::Status& refusal) {
  const std::string line = FormatRefusal(refusal);
  // This fails if the caller has left. That is not logged, or anyone could fill the log.
  send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

// gRPC starts its threads and opens its descriptors with the first server, and tears them down with
// the last. Keeping one server for the daemon's life spares the accept loop both.
absl::Status Acceptor::Open() {
  ASSIGN_OR_RETURN(idle_server_, ChannelServer::Start(std::make_shared<v1::Sandy::Service>()));
  return absl::OkStatus();
}

absl::Status Acceptor::Turn(int listener, int wake_fd, absl::Duration most) {
  const bool is_paused = absl::Now() < accept_again_;
  std::vector<pollfd> events = {{wake_fd, POLLIN},
                                {is_paused ? -1 : listener, POLLIN},
                                {is_paused ? -1 : daemon_.shims->listeners_fd(), POLLIN}};
  for (const Connection& connection : connections_) {
    events.push_back({connection.duplicate.get(), POLLRDHUP});
  }
  if (!unnamed_.empty()) events.push_back({names_.wake_fd(), POLLIN});
  const int timeout = PollTimeout(After(std::min(most, kTick)));
  RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "poll"));

  const absl::Time now = absl::Now();
  for (Identity& identity : identities_) {
    if (gate_.HasAnyRole(identity.caller)) identity.last_authorized = now;
  }
  auto event = events.begin() + 3;
  connections_.remove_if([&](const Connection& connection) {
    connection.identity->last_connected = now;
    const bool overstayed = now - connection.identity->last_authorized > kLostAccessTime;
    if ((event++)->revents == 0 && !overstayed) return false;
    shutdown(connection.duplicate.get(), SHUT_RDWR);
    return true;
  });
  CutOffStalled();
  DropIdle();
  RouteNamed();
  if (events[1].revents != 0) AcceptWaiting(listener);
  if (events[2].revents != 0) AcceptShims();
  gate_.SetConnections(connections_.size());
  return absl::OkStatus();
}

void Acceptor::Close() {
  const absl::Time deadline = After(kClosingTime);
  // gRPC would wait for ever to write to a client that reads nothing, such as one behind a pager.
  const absl::StatusOr<std::jthread> cutter = StartThread([&](const std::stop_token& stop) {
    if (!SleepUntil(deadline, stop)) return;
    for (const Connection& connection : connections_)
      shutdown(connection.duplicate.get(), SHUT_RDWR);
  });
  LogIfError(cutter.status(), "bound the time to stop");
  for (const Identity& identity : identities_) identity.server->Close(deadline);
}

void Acceptor::AcceptWaiting(int listener) {
  for (int i = 0; i < kAcceptsPerTurn; ++i) {
    UniqueFd socket(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.valid()) {
      LogIfError(Identify(CallerSocket(std::move(socket))), "dropping a connection");
    } else if (errno == EAGAIN) {
      return;
    } else if (errno != ECONNABORTED) {
      // Out of descriptors, most likely. The caller waits in the backlog until some are free.
      LogIfError(ErrnoError("accept"), "pausing");
      accept_again_ = After(kTick);
      return;
    }
  }
}

void Acceptor::AcceptShims() {
  for (int i = 0; i < kAcceptsPerTurn; ++i) {
    absl::StatusOr<RemoteShims::Connection> shim = daemon_.shims->Accept();
    if (absl::IsNotFound(shim.status())) return;
    if (!shim.ok()) {
      LogIfError(shim.status(), "pausing");
      accept_again_ = After(kTick);
      return;
    }
    LogIfError(Route(CallerSocket(std::move(shim->socket)), shim->caller), "dropping a connection");
  }
}

absl::Status Acceptor::Identify(CallerSocket socket) {
  ASSIGN_OR_RETURN(PeerIds peer, ReadPeer(socket.get()));
  const CallerNames::Answer answer = names_.Ask(peer.uid);
  const size_t own =
      std::ranges::count(unnamed_, peer.uid, [](const Unnamed& other) { return other.peer.uid; });
  if (!answer.is_worth_waiting || own >= kMaxUnnamedPerUser || unnamed_.size() >= kMaxUnnamed) {
    return Route(std::move(socket), peer.Named(answer.name, answer.may_be_subordinate));
  }
  unnamed_.push_back({std::move(socket), std::move(peer)});
  return absl::OkStatus();
}

void Acceptor::RouteNamed() {
  if (!unnamed_.empty()) names_.ClearWake();
  for (auto next = unnamed_.begin(); next != unnamed_.end();) {
    const auto waiting = next++;
    const CallerNames::Answer answer = names_.Ask(waiting->peer.uid);
    if (answer.is_worth_waiting) continue;
    LogIfError(Route(std::move(waiting->socket),
                     waiting->peer.Named(answer.name, answer.may_be_subordinate)),
               "dropping a connection");
    unnamed_.erase(waiting);
  }
}

absl::Status Acceptor::Route(CallerSocket socket, const policy::Caller& caller) {
  const size_t own = std::ranges::count(connections_, caller.uid(), [](const Connection& other) {
    return other.identity->caller.uid();
  });
  const absl::Status admitted = gate_.Admit(caller, {.own = own, .all = connections_.size()});
  if (!admitted.ok()) {
    TurnAway(std::move(socket), admitted);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Identity* const identity, IdentityOf(caller));
  ASSIGN_OR_RETURN(UniqueFd duplicate, Duplicate(socket.get()));
  connections_.push_back({CallerSocket(std::move(duplicate)), identity});
  identity->server->Serve(socket.Release());
  return absl::OkStatus();
}

absl::StatusOr<Acceptor::Identity*> Acceptor::IdentityOf(const policy::Caller& caller) {
  const auto known = std::ranges::find(identities_, caller, &Identity::caller);
  if (known != identities_.end()) return &*known;
  const int threads =
      ChannelServer::kUsualThreads + (daemon_.policy->Get()->IsFront(caller) ? kMaxFrontCalls : 0);
  ASSIGN_OR_RETURN(std::unique_ptr<ChannelServer> server,
                   ChannelServer::Start(MakeService(daemon_, gate_, stalls_, caller), threads));
  return &identities_.emplace_back(Identity{caller, std::move(server)});
}

void Acceptor::CutOffStalled() {
  const absl::Time now = absl::Now();
  if (now < next_stall_check_) return;
  next_stall_check_ = now + kTick / 2;
  stalls_.CutOffOverdue();
  // Also shut down sockets that are not being read. Cancelling a call does not end a write that is
  // blocked on a full socket, and no handler sees the write of the final reply. The extra delay
  // lets the calls be marked as cut off first.
  for (Connection& connection : connections_) {
    int unread = 0;
    ioctl(connection.duplicate.get(), SIOCOUTQ, &unread);
    if (std::exchange(connection.unread_bytes, unread) != unread || unread == 0) {
      connection.last_read = now;
    } else if (now - connection.last_read > stalls_.limit() + 2 * kTick) {
      shutdown(connection.duplicate.get(), SHUT_RDWR);
    }
  }
}

// Drops only servers with no calls, because a server's destructor waits for its calls and this
// thread must not block.
void Acceptor::DropIdle() {
  identities_.remove_if([this](const Identity& identity) {
    return absl::Now() - identity.last_connected > kIdleServerTime &&
           std::ranges::count(connections_, &identity, &Connection::identity) == 0 &&
           !gate_.HasCallsInProgress(identity.caller.uid());
  });
}

}  // namespace sandy
