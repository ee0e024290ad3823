#include "policy/observability.h"

#include <utility>

namespace sandy::policy {

std::string ObservabilityServer::Field() const {
  return api == ReadApi::kLoki ? "loki" : "prometheus";
}

v1::EgressGrant ObservabilityServer::Address() const {
  v1::EgressGrant address;
  address.set_host(url.host);
  address.set_port(url.port);
  address.set_connect_to(block->connect_to());
  *address.mutable_private_cidrs() = block->private_cidrs();
  return address;
}

std::vector<ObservabilityServer> ObservabilityServers(const v1::Grant& grant) {
  std::vector<ObservabilityServer> servers;
  const auto add = [&servers](ReadApi api, const v1::ObservabilityGrant& block) {
    // A policy with a bad URL does not load.
    absl::StatusOr<Endpoint> url = Endpoint::ParseWithPath(block.url());
    if (url.ok()) servers.push_back({api, &block, *std::move(url)});
  };
  for (const v1::ObservabilityGrant& block : grant.prometheus()) add(ReadApi::kPrometheus, block);
  for (const v1::ObservabilityGrant& block : grant.loki()) add(ReadApi::kLoki, block);
  return servers;
}

}  // namespace sandy::policy
