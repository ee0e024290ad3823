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
  std::string gap;  // Why the account may have others, if it may.
};

// An error says which call failed and how, in words that a script may see.
class OwnershipChecks {
 public:
  // `region` is that of the request that needs the checks, as it is known to be reachable.
  OwnershipChecks(Run& run, std::string region)
      : run_(run), region_(std::move(region)), upstream_connection_(run) {}

  Task<absl::StatusOr<std::string>> GetAccount(const Identity& identity);

  // That ListBuckets is denied is a gap, and no error.
  Task<absl::StatusOr<BucketList>> ListBuckets(const Identity& identity);

  // Sends the bucket's owner nothing but its name. PERMISSION_DENIED if S3 does not confirm that it
  // belongs to `account`.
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
