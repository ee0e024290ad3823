// HTTP/2 towards the sandbox. Each stream becomes one HTTP/1.1 request on a socket pair, whose
// other end is served like any connection, so nothing here decides what may go out.
#pragma once

#include <functional>
#include <memory>

#include "gateway/budget.h"
#include "gateway/net/listener.h"
#include "gateway/net/stream.h"

namespace sandy::gateway {

// Makes a connection that speaks HTTP/1.1 on `socket` at once, with no handshake, as if it had been
// admitted under the server name of the TLS connection that carries the streams.
using NewInnerConnection = std::function<std::unique_ptr<Connection>(Tcp::socket socket)>;

// Serves `client`, whose handshake chose "h2", until it closes and all inner connections have
// ended. Each open stream is charged to `held_bytes`.
Task<void> ServeHttp2(Stream& client, MemoryBudget& held_bytes, NewInnerConnection new_inner);

}  // namespace sandy::gateway
