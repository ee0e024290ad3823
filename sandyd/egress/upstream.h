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

// For an address that the policy spells out to be dialled: it is thereby granted, and takes no
// proxy.
inline gateway::Upstream ToDirectUpstream(const policy::Endpoint& endpoint) {
  gateway::Upstream upstream = ToUpstream(endpoint);
  upstream.set_any_address(true);
  upstream.set_direct(true);
  return upstream;
}

}  // namespace sandy
