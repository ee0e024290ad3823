#include "mcp-http/http/server.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "mcp-http/http/client_address.h"

namespace sandy::http {
namespace {

constexpr absl::Duration kFirstRequestWait = absl::Seconds(10);
// Longer than the minute for which load balancers usually keep a connection, so that they close
// first.
constexpr absl::Duration kNextRequestWait = absl::Seconds(75);
constexpr absl::Duration kAcceptPause = absl::Milliseconds(50);

absl::Status TurnOn(int socket, int level, int option) {
  const int on = 1;
  return Sys(setsockopt(socket, level, option, &on, sizeof on), "setsockopt");
}

struct NumericName {
  std::array<char, NI_MAXHOST> host = {};
  std::array<char, NI_MAXSERV> port = {};
};

// `get` is getsockname or getpeername.
NumericName NameOfEnd(int socket, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage address = {};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  NumericName name;
  if (get(socket, generic, &size) == 0) {
    getnameinfo(generic, size, name.host.data(), name.host.size(), name.port.data(),
                name.port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  }
  return name;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Listen(const policy::Endpoint& address,
                                                       Options options, Handler handler) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(), &hints, &found) != 0) {
    return absl::InvalidArgumentError("give an IP address, such as 127.0.0.1 or [::1]");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  ASSIGN_OR_RETURN(
      UniqueFd listener,
      OwnFd(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
  RETURN_IF_ERROR(TurnOn(listener.get(), SOL_SOCKET, SO_REUSEADDR));
  RETURN_IF_ERROR(TurnOn(listener.get(), IPPROTO_TCP, TCP_NODELAY));  // Connections inherit it.
  RETURN_IF_ERROR(Sys(bind(listener.get(), found->ai_addr, found->ai_addrlen), "bind"));
  RETURN_IF_ERROR(Sys(listen(listener.get(), SOMAXCONN), "listen"));
  ASSIGN_OR_RETURN(UniqueFd hang_ups, OwnFd(epoll_create1(EPOLL_CLOEXEC), "epoll_create"));
  return std::make_unique<Server>(std::move(listener), std::move(hang_ups), std::move(options),
                                  std::move(handler));
}

Server::Server(UniqueFd listener, UniqueFd events, Options options, Handler handler)
    : listener_(std::move(listener)),
      hang_ups_(std::move(events)),
      options_(std::move(options)),
      handler_(std::move(handler)) {}

Server::~Server() {
  for (Connection& connection : connections_) Break(connection);
}

uint16_t Server::port() const {
  uint32_t port = 0;
  return absl::SimpleAtoi(NameOfEnd(listener_.get(), getsockname).port.data(), &port) ? port : 0;
}

absl::Status Server::RunUntil(int wake_fd) {
  while (true) {
    ASSIGN_OR_RETURN(const bool is_woken, Turn(wake_fd, absl::Seconds(1)));
    if (is_woken) return absl::OkStatus();
  }
}

absl::Status Server::Drain(int wake_fd, absl::Time deadline) {
  listener_.Reset();
  {
    const std::lock_guard lock(mutex_);
    is_draining_ = true;
    for (Connection& connection : connections_) {
      if (connection.idle_since != absl::InfiniteFuture()) Break(connection);
    }
  }
  while (!connections_.empty() && absl::Now() < deadline) {
    ASSIGN_OR_RETURN(const bool is_woken, Turn(wake_fd, kAcceptPause));
    if (is_woken) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Server::Turn(int wake_fd, absl::Duration most) {
  std::array<pollfd, 3> fds = {
      {{wake_fd, POLLIN}, {listener_.get(), POLLIN}, {hang_ups_.get(), POLLIN}}};
  RETURN_IF_ERROR(
      Sys(TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), PollTimeout(After(most)))), "poll"));
  for (epoll_event event = {}; epoll_wait(hang_ups_.get(), &event, 1, 0) == 1;) {
    static_cast<Connection*>(event.data.ptr)->left.request_stop();
  }
  // Closing a socket also takes it out of the epoll set.
  connections_.remove_if([](const Connection& connection) { return connection.is_done.load(); });
  if (fds[1].revents != 0) AcceptOne();
  return fds[0].revents != 0;
}

void Server::AcceptOne() {
  UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.valid()) {
    if (errno == EMFILE || errno == ENFILE) absl::SleepFor(kAcceptPause);
    return;
  }
  std::string peer = ClientOf(NameOfEnd(socket.get(), getpeername).host.data());
  if (!MakeRoomFor(peer)) return;
  Connection& connection = connections_.emplace_back();
  connection.socket = std::move(socket);
  connection.peer = std::move(peer);
  epoll_event event = {.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.ptr = &connection}};
  absl::StatusOr<std::jthread> thread = absl::UnavailableError("cannot watch a connection");
  if (epoll_ctl(hang_ups_.get(), EPOLL_CTL_ADD, connection.socket.get(), &event) == 0) {
    thread = StartThread([this, &connection, tls = options_.tls] {
      Serve(connection, tls);
      connection.is_done = true;
    });
  }
  LogIfError(thread.status(), "dropping a connection");
  if (!thread.ok()) return connections_.pop_back();
  connection.thread = *std::move(thread);
}

bool Server::MakeRoomFor(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  const auto is_peers = [&](const Connection& one) { return !one.is_broken && one.peer == peer; };
  const bool peer_is_full = std::cmp_greater_equal(std::ranges::count_if(connections_, is_peers),
                                                   options_.max_per_address);
  if (!peer_is_full && connections_.size() < options_.max_connections) return true;
  // Broken connections take a moment to end, and must not pile up meanwhile.
  if (connections_.size() >= 2 * options_.max_connections) return false;
  const auto useless_since = [&](const Connection& one) {
    if (one.is_broken || (peer_is_full && one.peer != peer)) return absl::InfiniteFuture();
    return one.is_stalled ? absl::InfinitePast() : one.idle_since;
  };
  const auto victim = std::ranges::min_element(connections_, {}, useless_since);
  if (useless_since(*victim) == absl::InfiniteFuture()) return false;
  Break(*victim);
  return true;
}

void Server::Serve(Connection& connection, const TlsContext& tls) {
  absl::StatusOr<Stream> stream = Stream::Open(connection.socket.get(), tls);
  if (!stream.ok()) return;
  stream->ReportStallsIn(connection.is_stalled);
  std::string unread;
  for (absl::Duration patience = kFirstRequestWait;; patience = kNextRequestWait) {
    Exchange exchange(*stream, unread, connection.peer, connection.left.get_token());
    if (!exchange.ReadHead(patience) || !SetIdle(connection, false)) break;
    handler_(exchange);
    if (!SetIdle(connection, true) || !exchange.CanGoOn()) break;
  }
  stream->Finish();
}

bool Server::SetIdle(Connection& connection, bool is_idle) {
  const std::lock_guard lock(mutex_);
  connection.idle_since = is_idle ? absl::Now() : absl::InfiniteFuture();
  return !is_draining_;
}

void Server::Break(Connection& connection) {
  connection.is_broken = true;
  connection.left.request_stop();
  shutdown(connection.socket.get(), SHUT_RDWR);
}

}  // namespace sandy::http
