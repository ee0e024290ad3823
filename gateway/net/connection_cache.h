#pragma once

#include <list>
#include <memory>
#include <string>

#include "gateway/net/stream.h"

namespace sandy::gateway {

// Idle upstream connections and TLS sessions, which this user's later runs may reuse. The key,
// `route`, covers the server, the trusted roots and the client certificate, and must match exactly.
class ConnectionCache {
 public:
  explicit ConnectionCache(const Executor& executor) : timer_(executor) {}

  // `stream` has no exchange in progress, and was last used at `since`.
  void KeepConnection(std::string route, std::unique_ptr<Stream> stream, Clock::time_point since);
  // Null unless a cached connection is still open and has received no unsolicited data.
  std::unique_ptr<Stream> TakeConnection(const std::string& route);

  void KeepSession(std::string route, Owned<SSL_SESSION> session);
  // A copy of the newest, or null.
  Owned<SSL_SESSION> FindSession(const std::string& route) const;

 private:
  template <typename T>
  struct Kept {
    std::string route;
    Clock::time_point until;
    T value;
  };

  // Drops what is too old or too many, and arranges to do so again.
  void Sweep();

  asio::steady_timer timer_;
  // The newest first.
  std::list<Kept<std::unique_ptr<Stream>>> connections_;
  std::list<Kept<Owned<SSL_SESSION>>> sessions_;
};

}  // namespace sandy::gateway
