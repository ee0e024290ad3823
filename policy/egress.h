#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/decision.h"
#include "policy/observability.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

struct EgressRequest {
  // "GET prometheus.internal:9090/api/v1/query", or "connect to db.internal:5432".
  std::string Name() const;

  std::string host;
  uint32_t port;
  bool tls;
  bool opaque;  // Then there is no method or path.
  std::string method;
  std::string path;  // Canonical, without the query.
};

struct EgressDecision {
  Decision decision;
  // Unless the request is refused, one of these identifies the rule or block that decided.
  int rule = -1;  // The index of the grant's egress rule.
  std::optional<ObservabilityServer> server;
};

// The `prometheus` and `loki` blocks come first, and then the egress rules. A path with "%2F" must
// come to the same rule whether or not that is read as a slash.
EgressDecision DecideEgress(const v1::Grant& grant, const EgressRequest& request);

// Every host and port that the grant's blocks and egress rules name, in that order.
std::vector<v1::EgressGrant> GrantedHosts(const v1::Grant& grant);

// Whether the header names a tenant. That is no secret: it is often a word such as "prod".
bool IsTenantHeader(const v1::InjectedHeader& header);

// Whether what is sent in the clear under this rule stays on this host.
bool LeadsToLoopback(const v1::EgressGrant& rule);

// Whether connections to this host and port are relayed unread: the first matching rule decides.
bool IsOpaque(const v1::Grant& grant, const std::string& host, uint32_t port);

}  // namespace sandy::policy
