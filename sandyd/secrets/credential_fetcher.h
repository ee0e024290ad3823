#pragma once

#include <functional>

#include "sandyd/audit/record.h"
#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/secrets/expiring_cache.h"

namespace sandy {

// The run or hosted server that needs a grant's credentials.
struct CredentialUser {
  const audit::Subject& subject;
  const v1::AwsGrant& aws;  // It names the AWS credentials, and says how STS is reached.
  GatewayLink& gateway;     // The one that is to hold the credentials.
  std::function<bool()> abandoned;
};

// Has a jailed gateway do the part of getting credentials that takes HTTP or a parser. Each request
// gets a new gateway, which no script can reach. So the keys or the token that could assume a role
// under any user's name never enter a process that reads what a user sends. Thread-safe.
class CredentialFetcher {
 public:
  explicit CredentialFetcher(GatewayPool& gateways) : gateways_(gateways) {}

  // Until it is stale, an answer is given again for the same request of the same user. An error is
  // for the operator.
  absl::StatusOr<Expiring<gateway::CredentialsFetched>> Fetch(
      const gateway::FetchCredentials& request, const CredentialUser& user);

 private:
  absl::StatusOr<Expiring<gateway::CredentialsFetched>> AskNewGateway(
      const gateway::FetchCredentials& request, const CredentialUser& user);

  GatewayPool& gateways_;
  ExpiringCache<gateway::CredentialsFetched> answers_;
};

}  // namespace sandy
