#pragma once

#include "sandyd/secrets/operator_aws.h"
#include "sandyd/secrets/operator_clusters.h"

namespace sandy {

// Where all runs and hosted servers get the credentials that their grants hold.
struct OperatorSecrets {
  explicit OperatorSecrets(GatewayPool& gateways)
      : fetcher(gateways), aws(fetcher), clusters(fetcher, aws) {}

  CredentialFetcher fetcher;
  OperatorAws aws;
  OperatorClusters clusters;
};

}  // namespace sandy
