// What the gateway remembers about owners: for one user's runs together, and for each run.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "gateway/aws/sigv4.h"
#include "gateway/net/async.h"

namespace sandy::gateway {

// The account and buckets that AWS has confirmed for one set of keys.
struct KeyFacts {
  const Clock::time_point created = Clock::now();

  std::string account;            // Empty until AWS has confirmed it.
  std::set<std::string> buckets;  // Those known to be the account's.

  std::optional<Clock::time_point> listed_at;  // When the last ListBuckets began.
  int listings = 0;
  std::string list_gap;  // Why that listing may be incomplete. Empty if it was complete.
  std::map<std::string, std::string> unconfirmed;  // Why HeadBucket did not confirm a bucket.

  // One request at a time asks AWS. Those that wait meanwhile use its answer, or share its failure.
  bool busy = false;
  std::set<Signal*> waiting;
  std::optional<Clock::time_point> failed_at;
  std::string failure;
};

class OwnershipCache {
 public:
  // Returns the cached facts, which start empty and expire after five minutes. `upstream` is part
  // of the cache key, to keep AWS and emulators apart.
  std::shared_ptr<KeyFacts> For(const Keys& keys, const std::string& upstream);

 private:
  std::map<std::string, std::shared_ptr<KeyFacts>> facts_;  // By a digest of the keys.
};

struct RunOwnership {
  // Ends the checks in progress, which would otherwise keep a finished run open.
  void Close();

  bool closed = false;
  std::list<std::function<void()>> on_close;

  // Names that, according to sandyd, need no ownership check in this run.
  std::set<std::string> accepted_accounts;
  std::set<std::string> accepted_buckets;
};

}  // namespace sandy::gateway
