#pragma once

#include <list>
#include <memory>
#include <string>

#include "gateway/net/stream.h"

namespace sandy::gateway {

// Idle upstream connections and TLS sessions, which this user's later runs may take over. Each is
// kept under a route, which names the server, the roots that it was checked against and the client
// certificate that it was shown, and is handed out only for that very route.
class ConnectionCache {
 public:
  explicit ConnectionCache(const Executor& executor) : timer_(executor) {}

  // `stream` has no exchange in progress, and was last used at `since`.
  void KeepConnection(std::string route, std::unique_ptr<Stream> stream, Clock::time_point since);
  // Null unless there is one that is open, and on which nothing has come unasked.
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
