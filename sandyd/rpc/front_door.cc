#include "sandyd/rpc/front_door.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "sandyd/rpc/service.h"

namespace sandy {
namespace {

// Callers who are refused get just enough to be told why.
constexpr size_t kMaxRefusedPerUser = 8;
constexpr size_t kMaxRefused = 256;
constexpr absl::Duration kRefusedTime = absl::Seconds(5);
constexpr absl::Duration kIdleServerTime = absl::Seconds(60);
constexpr absl::Duration kClosingTime = absl::Seconds(2);
constexpr absl::Duration kTick = absl::Seconds(1);
constexpr int kAcceptsPerTurn = 32;

}  // namespace

absl::Status FrontDoor::Open() {
  ASSIGN_OR_RETURN(for_strangers_,
                   ChannelServer::StartRefusing(absl::PermissionDeniedError(
                       "no grant in Sandy's policy names you; ask an operator to add your user to "
                       "a grant's `users`, or to one of its `groups` (then log in again)")));
  ASSIGN_OR_RETURN(for_excess_,
                   ChannelServer::StartRefusing(absl::ResourceExhaustedError(
                       "you have too many connections to sandyd, under the policy's "
                       "limits.connections or host.connections; close some of your clients")));
  return absl::OkStatus();
}

absl::Status FrontDoor::Turn(int listener, int wake_fd, absl::Duration most) {
  std::vector<pollfd> events = {{wake_fd, POLLIN},
                                {absl::Now() < accept_again_ ? -1 : listener, POLLIN}};
  for (const Connection& connection : connections_) {
    events.push_back({connection.duplicate.get(), POLLRDHUP});
  }
  const int timeout = PollTimeout(After(std::min(most, kTick)));
  RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "poll"));

  const absl::Time now = absl::Now();
  for (Identity& identity : identities_) {
    if (gate_.HasStanding(identity.caller)) identity.last_welcome = now;
  }
  auto event = events.begin() + 2;
  connections_.remove_if([&](const Connection& connection) {
    Identity* const identity = connection.identity;
    if (identity != nullptr) identity->last_connected = now;
    const bool overstayed =
        now - (identity != nullptr ? identity->last_welcome : connection.opened) > kRefusedTime;
    if ((event++)->revents == 0 && !overstayed) return false;
    shutdown(connection.duplicate.get(), SHUT_RDWR);
    return true;
  });
  DropIdle();
  if (events[1].revents != 0) AcceptWaiting(listener);
  gate_.SetConnections(connections_.size());
  return absl::OkStatus();
}

void FrontDoor::Close() {
  const absl::Time deadline = After(kClosingTime);
  for (const Identity& identity : identities_) identity.server->Close(deadline);
}

void FrontDoor::AcceptWaiting(int listener) {
  const absl::Time enough = After(kTick);  // Looking up accounts can be slow.
  for (int i = 0; i < kAcceptsPerTurn && absl::Now() < enough; ++i) {
    UniqueFd socket(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.valid()) {
      LogIfError(Route(std::move(socket)), "dropping a connection");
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

absl::StatusOr<policy::Caller> FrontDoor::Identify(int socket) {
  ASSIGN_OR_RETURN(const PeerIds peer, ReadPeer(socket));
  if (absl::Now() > names_expire_) {
    named_.clear();
    names_expire_ = After(kTick);
  }
  if (const auto known = named_.find(peer); known != named_.end()) return known->second;
  ASSIGN_OR_RETURN(policy::Caller caller, NameCaller(peer));
  return named_.emplace(peer, std::move(caller)).first->second;
}

absl::Status FrontDoor::Route(UniqueFd socket) {
  ASSIGN_OR_RETURN(const policy::Caller caller, Identify(socket.get()));
  Gate::Connections served = {};
  Gate::Connections refused = {};
  for (const Connection& connection : connections_) {
    Gate::Connections& count = connection.identity != nullptr ? served : refused;
    ++count.all;
    if (connection.uid == caller.uid()) ++count.own;
  }
  const absl::Status admitted = gate_.Admit(caller, served);
  Identity* identity = nullptr;
  ChannelServer* server =
      (absl::IsResourceExhausted(admitted) ? for_excess_ : for_strangers_).get();
  if (admitted.ok()) {
    ASSIGN_OR_RETURN(identity, IdentityOf(caller));
    server = identity->server.get();
  } else if (refused.own >= kMaxRefusedPerUser || refused.all >= kMaxRefused) {
    return absl::OkStatus();  // Closed in silence, so that a flood cannot fill the log.
  }
  ASSIGN_OR_RETURN(UniqueFd duplicate, Duplicate(socket.get()));
  connections_.push_back({std::move(duplicate), caller.uid(), identity, absl::Now()});
  server->Serve(std::move(socket));
  return absl::OkStatus();
}

absl::StatusOr<FrontDoor::Identity*> FrontDoor::IdentityOf(const policy::Caller& caller) {
  const auto known = std::ranges::find(identities_, caller, &Identity::caller);
  if (known != identities_.end()) return &*known;
  ASSIGN_OR_RETURN(std::unique_ptr<ChannelServer> server,
                   ChannelServer::Start(MakeService(daemon_, gate_, caller)));
  return &identities_.emplace_back(Identity{caller, std::move(server)});
}

// A server waits for its calls when it is destroyed, and this thread must not.
void FrontDoor::DropIdle() {
  identities_.remove_if([this](const Identity& identity) {
    return absl::Now() - identity.last_connected > kIdleServerTime &&
           std::ranges::count(connections_, &identity, &Connection::identity) == 0 &&
           !gate_.HasCallsInProgress(identity.caller.uid());
  });
}

}  // namespace sandy
