#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/kubernetes/cluster.h"
#include "gateway/net/async.h"

namespace sandy::gateway {

class Run;

// A request to Kubernetes that needs approval: its preview, and the masks in it.
class ClusterChange {
 public:
  // `request` is as KubernetesForm left it. `run` must outlive the result.
  static std::unique_ptr<ClusterChange> For(Run& run, std::shared_ptr<const Cluster> cluster,
                                            KubernetesCall call, Request request);
  virtual ~ClusterChange() = default;

  // Finds the real value behind each mask in the request. Fails unless there is one for each.
  virtual Task<absl::Status> ResolveMasks() = 0;
  // The body with those values. Nothing if the request has no mask.
  virtual const std::optional<std::string>& restored_body() const = 0;
  // What the script gets in place of the reply to that body. Adds to `masked`.
  virtual absl::StatusOr<Response> ReviewRestored(const Response& reply, uint64_t& masked) = 0;

  // Sends sandyd the diff, or why there is none.
  virtual Task<void> SendPreview(std::string approval) = 0;
};

}  // namespace sandy::gateway
