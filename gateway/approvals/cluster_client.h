#pragma once

#include <memory>
#include <string>

#include "gateway/kubernetes/cluster.h"
#include "gateway/upstream_connection.h"

namespace sandy::gateway {

// The requests that the gateway makes to a cluster by itself, for an approval. sandyd decides and
// records each like a script's. No script sees the replies, which are not masked.
class ClusterClient {
 public:
  // All its requests together must end within kApprovalReadTime from now.
  ClusterClient(Run& run, std::shared_ptr<const Cluster> cluster);

  // `path` is percent-encoded, and without the cluster's prefix.
  Task<absl::StatusOr<Response>> Read(std::string path, Query query);
  // Sends `request` with dryRun=All.
  Task<absl::StatusOr<Response>> DryRun(Request request, std::string approval);

 private:
  Task<absl::StatusOr<Response>> Send(Request request, Intent intent);

  Run& run_;
  const std::shared_ptr<const Cluster> cluster_;
  const std::shared_ptr<UpstreamConnection> connection_;
  asio::steady_timer deadline_;
};

}  // namespace sandy::gateway
