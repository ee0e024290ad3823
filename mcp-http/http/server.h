#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "lib/base/fd.h"
#include "mcp-http/http/exchange.h"
#include "policy/endpoint.h"

namespace sandy::http {

// Serves each connection on a thread of its own. When it has as many as it may, a new one takes the
// place of one whose client does not read, or else of the one that has waited longest for a
// request. So a client with no work in progress cannot lock others out.
class Server {
 public:
  struct Options {
    size_t max_connections;
    size_t max_per_address;
    TlsContext tls;  // May be null.
  };
  using Handler = std::function<void(Exchange&)>;

  // `address.host` is an IP address. With port 0, the kernel picks one.
  static absl::StatusOr<std::unique_ptr<Server>> Listen(const policy::Endpoint& address,
                                                        Options options, Handler handler);

  Server(UniqueFd listener, UniqueFd events, Options options, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Breaks all connections, and waits for their handlers.
  ~Server();

  uint16_t port() const;

  // Returns when `wake_fd` is readable. One thread calls this and the methods below.
  absl::Status RunUntil(int wake_fd);
  // For the connections that come from now on.
  void SetTls(TlsContext tls) { options_.tls = std::move(tls); }
  // Takes no more requests, and waits for those in progress, but not past `deadline` or `wake_fd`.
  absl::Status Drain(int wake_fd, absl::Time deadline);

 private:
  struct Connection {
    UniqueFd socket;
    std::string peer;
    std::stop_source left;
    // When it began to wait for a request. The infinite future while it has one.
    absl::Time idle_since = absl::Now();
    std::atomic<bool> is_stalled = false;
    bool is_broken = false;
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  // Gives whether `wake_fd` is readable.
  absl::StatusOr<bool> Turn(int wake_fd, absl::Duration most);
  void AcceptOne();
  bool MakeRoomFor(const std::string& peer);
  void Serve(Connection& connection, const TlsContext& tls);
  // Gives false if the connection must take no more requests.
  bool SetIdle(Connection& connection, bool is_idle);
  static void Break(Connection& connection);

  UniqueFd listener_;
  const UniqueFd hang_ups_;  // An epoll set of the connections.
  Options options_;
  const Handler handler_;
  std::mutex mutex_;  // For `is_draining_`, and each connection's `idle_since`.
  bool is_draining_ = false;
  std::list<Connection> connections_;
};

}  // namespace sandy::http
