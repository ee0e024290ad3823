// A grant's `prometheus` and `loki` blocks.
#pragma once

#include <string>
#include <vector>

#include "policy/endpoint.h"
#include "policy/read_api.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

inline constexpr const char* kTenantHeader = "x-scope-orgid";
inline constexpr const char* kThanosTenantHeader = "thanos-tenant";

// It points into its grant, which must outlive it.
struct ObservabilityServer {
  // "prometheus" or "loki".
  std::string Field() const;
  // Where its requests go, as the host, port, connect_to and private_cidrs of an egress rule.
  v1::EgressGrant Address() const;

  ReadApi api;
  const v1::ObservabilityGrant* block;
  Endpoint url;
};

// Those for Prometheus and then those for Loki, each in the grant's order.
std::vector<ObservabilityServer> ObservabilityServers(const v1::Grant& grant);

}  // namespace sandy::policy
