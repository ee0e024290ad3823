// The two kinds of TCP connection from a sandbox.
#pragma once

#include <memory>

#include "sandyd/gateway/listener.h"

namespace sandy::gateway {

// TLS to one AWS endpoint, carrying any number of requests.
std::unique_ptr<Connection> NewHttpsConnection(std::shared_ptr<Run> run, Tcp::socket socket,
                                               const bool& crowded);

// One request to the metadata service.
std::unique_ptr<Connection> NewImdsConnection(std::shared_ptr<Run> run, Tcp::socket socket);

}  // namespace sandy::gateway
