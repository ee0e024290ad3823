#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "policy/aws_caps.h"

namespace sandy {

// Tracks the AWS usage that later decisions depend on: each user's capped calls in the last hour,
// and the queries that they started. It is kept only in memory. Thread-safe.
class AwsUsage {
 public:
  static constexpr size_t kMaxQueriesPerUser = 1024;

  struct FullCap {
    policy::AwsCap cap;
    absl::Time next;  // When it next has room.
  };

  // Counts one call against all of `caps`; or, if one is full, against none.
  std::optional<FullCap> Take(uid_t user, const std::vector<policy::AwsCap>& caps, absl::Time now);

  // Refunds the most recent call counted against each of `caps`.
  void GiveBack(uid_t user, const std::vector<policy::AwsCap>& caps);

  // Past the limit, the user's oldest query is forgotten.
  void AddQuery(uid_t user, const std::string& service, const std::string& id);
  bool HasQuery(uid_t user, const std::string& service, const std::string& id) const;

 private:
  // Calls are grouped by the minute, so that a large cap needs no more memory than a small one.
  using CallsByExpiry = std::map<absl::Time, uint64_t>;

  mutable absl::Mutex mutex_;
  // By user, then by cap name.
  std::map<uid_t, std::map<std::string, CallsByExpiry>> calls_ ABSL_GUARDED_BY(mutex_);
  // Digests, as ids can be long.
  std::map<uid_t, std::deque<std::string>> queries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
