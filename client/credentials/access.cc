#include "client/credentials/access.h"

#include "client/credentials/aws_access.h"
#include "client/credentials/cluster_access.h"
#include "client/credentials/mentions.h"
#include "client/credentials/server_access.h"

namespace sandy::client {
namespace {

void AddForServers(const Daemon& daemon, const RunOptions& options, v1::StartRunRequest& request) {
  // Only sandyd has the code of a cached script, so that may call any server.
  const auto is_named = [&request](const std::string& server) {
    return !request.snippet().cached().empty() ||
           !Mentions::InAllCode(request).Among({server}, 1).empty();
  };
  AddServerCredentials(daemon, {is_named, options.cache, options.cancel}, *request.mutable_mcp());
}

}  // namespace

absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 v1::StartRunRequest& request) {
  const Environment environment = CurrentEnvironment();
  Access access;
  absl::Status added = AddAws(daemon, options, environment, access, request);
  if (added.ok()) added = AddClusters(daemon, options, environment, access, request);
  if (added.ok() && request.has_mcp()) AddForServers(daemon, options, request);
  if (options.cancel.stop_requested()) return absl::CancelledError("nothing ran");
  RETURN_IF_ERROR(added);
  return access;
}

}  // namespace sandy::client
