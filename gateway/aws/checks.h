// The requests that the gateway makes by itself, to establish accounts and the owners of buckets.
// sandyd decides and records each like a script's, and no script sees the reply.
#pragma once

#include <string>
#include <vector>

#include "gateway/aws/identities.h"
#include "gateway/upstream_connection.h"

namespace sandy::gateway {

struct BucketList {
  std::vector<std::string> names;
  std::string gap;  // Why the list may be incomplete. Empty if it is complete.
};

// Calls STS and S3 to find out who owns keys and buckets. Errors say which call failed and how, and
// are safe to show to a script.
class OwnershipChecks {
 public:
  // `region` is that of the request that needs the checks, as it is known to be reachable.
  OwnershipChecks(Run& run, std::string region)
      : run_(run), region_(std::move(region)), upstream_connection_(run) {}

  Task<absl::StatusOr<std::string>> GetAccount(const Identity& identity);

  // If AWS denies ListBuckets, this succeeds and reports the denial in BucketList::gap.
  Task<absl::StatusOr<BucketList>> ListBuckets(const Identity& identity);

  // The request reveals only the bucket's name to its owner. PERMISSION_DENIED if S3 does not
  // confirm that it belongs to `account`.
  Task<absl::Status> HeadBucket(const Identity& identity, const std::string& bucket,
                                const std::string& account);

  // Fails the check in progress and all later ones.
  void Close() { upstream_connection_.Close(); }

 private:
  struct Check;

  Task<absl::StatusOr<Response>> SendWithRetry(const Identity& identity, const Check& check);
  Task<absl::StatusOr<Response>> Send(const Identity& identity, const Check& check);
  Task<absl::StatusOr<Response>> SendOnce(const Identity& identity, const Check& check);
  Task<absl::Status> Transfer(const Request& request, Response& reply);

  Run& run_;
  const std::string region_;
  UpstreamConnection upstream_connection_;
};

}  // namespace sandy::gateway
