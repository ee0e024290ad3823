#include "client/credentials/access.h"

#include "client/credentials/aws_access.h"
#include "client/credentials/cluster_access.h"

namespace sandy::client {

absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 v1::StartRunRequest& request) {
  const Environment environment = CurrentEnvironment();
  Access access;
  absl::Status added = AddAws(daemon, options, environment, access, request);
  if (added.ok()) added = AddClusters(daemon, options, environment, access, request);
  if (options.cancel.stop_requested()) return absl::CancelledError("nothing ran");
  RETURN_IF_ERROR(added);
  return access;
}

}  // namespace sandy::client
