#pragma once

#include "policy/endpoint.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy {

inline gateway::Upstream ToUpstream(const policy::Endpoint& endpoint) {
  gateway::Upstream upstream;
  upstream.set_tls(endpoint.tls);
  upstream.set_host(endpoint.host);
  upstream.set_port(endpoint.port);
  return upstream;
}

// For an address that the policy itself says to connect to. Any IP address is allowed for it, and
// it bypasses the proxy.
inline gateway::Upstream ToDirectUpstream(const policy::Endpoint& endpoint) {
  gateway::Upstream upstream = ToUpstream(endpoint);
  upstream.set_any_address(true);
  upstream.set_direct(true);
  return upstream;
}

// Whether `url`, from the policy, names the server that a user's setting names.
inline bool IsSameServer(const policy::Endpoint& wanted, const std::string& url) {
  const absl::StatusOr<policy::Endpoint> granted = policy::Endpoint::Parse(url);
  const auto address = [](const std::string& host) {
    return host == "localhost" ? "127.0.0.1" : host;
  };
  return granted.ok() && granted->tls == wanted.tls && granted->port == wanted.port &&
         address(granted->host) == address(wanted.host);
}

}  // namespace sandy
