// The kinds of connection from a sandbox.
#pragma once

#include <memory>

#include "gateway/net/listener.h"

namespace sandy::gateway {

// A connection to one host. It carries HTTP requests, with or without TLS, or opaque TCP.
std::unique_ptr<Connection> NewTcpConnection(std::shared_ptr<Run> run, Tcp::socket socket,
                                             const bool& crowded);

// Plain HTTP/1.1 over any connected stream socket, for a site that was admitted elsewhere.
std::unique_ptr<Connection> NewAdmittedConnection(std::shared_ptr<Run> run, AdmittedServer site,
                                                  Tcp::socket socket);

// One request to the metadata service.
std::unique_ptr<Connection> NewImdsConnection(std::shared_ptr<Run> run, Tcp::socket socket);

}  // namespace sandy::gateway
