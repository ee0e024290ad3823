// The sockets that were bound inside a sandbox.
#pragma once

#include <functional>
#include <memory>

#include "gateway/net/stream.h"
#include "gateway/run.h"
#include "lib/base/fd.h"

namespace sandy::gateway {

// An accepted TCP connection.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual Task<void> Serve() = 0;
  // Makes Serve end without waiting for any peer.
  virtual void Close() = 0;
  // Whether it has waited a while for a further request, so that closing it loses nothing.
  virtual bool IsIdle() = 0;
};

// Serves its socket from its creation until Close.
class Listener {
 public:
  virtual ~Listener() = default;
  // Also closes all its connections.
  virtual void Close() = 0;
};

// `crowded` is true while a new connection waits for a slot. Existing connections should then close
// after their next response.
using ConnectionFactory =
    std::function<std::unique_ptr<Connection>(Tcp::socket, const bool& crowded)>;

// At `max_connections`, an idle connection is closed to make room. If none is idle, new ones wait.
std::shared_ptr<Listener> ListenTcp(const Executor& executor, UniqueFd socket,
                                    size_t max_connections, ConnectionFactory factory);

std::shared_ptr<Listener> ListenDns(std::shared_ptr<Run> run, UniqueFd socket);

}  // namespace sandy::gateway
