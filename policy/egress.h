#pragma once

#include <cstdint>
#include <string>

#include "policy/decision.h"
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
  int rule = -1;  // If allowed, the index of the grant's rule.
};

EgressDecision DecideEgress(const v1::Grant& grant, const EgressRequest& request);

// Whether what is sent in the clear under this rule stays on this host.
bool LeadsToLoopback(const v1::EgressGrant& rule);

// Whether connections to this host and port are relayed unread: its first rule says.
bool IsOpaque(const v1::Grant& grant, const std::string& host, uint32_t port);

}  // namespace sandy::policy
