#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "policy/aws_caps.h"

namespace sandy {

// What each user's runs have done in AWS, as far as later decisions depend on it: their capped
// calls of the last hour, and the queries that they started. It lasts until sandyd stops.
// Thread-safe.
class AwsUsage {
 public:
  static constexpr size_t kMaxQueriesPerUser = 1024;

  struct FullCap {
    policy::AwsCap cap;
    absl::Time next;  // When it next has room.
  };

  // Counts one call against all of `caps`; or, if one is full, against none.
  std::optional<FullCap> Take(uid_t user, const std::vector<policy::AwsCap>& caps, absl::Time now);

  // Takes back the newest count of each.
  void GiveBack(uid_t user, const std::vector<policy::AwsCap>& caps);

  // Past the limit, the user's oldest query is forgotten.
  void AddQuery(uid_t user, const std::string& service, const std::string& id);
  bool HasQuery(uid_t user, const std::string& service, const std::string& id) const;

 private:
  // Calls are grouped by the minute, so that a large cap needs no more memory than a small one.
  using CallsByExpiry = std::map<absl::Time, uint64_t>;

  mutable std::mutex mutex_;
  std::map<uid_t, std::map<std::string, CallsByExpiry>> calls_;  // Then by the cap's name.
  std::map<uid_t, std::deque<std::string>> queries_;             // Digests, as ids can be long.
};

}  // namespace sandy
