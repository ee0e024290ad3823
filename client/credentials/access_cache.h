#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include <absl/time/clock.h>
#include <google/protobuf/message_lite.h>

#include "client/credentials/aws_config.h"
#include "client/credentials/kubeconfig.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Caches the answers of credential helpers, since a helper takes far longer than a run. Entries are
// held in memory only, and briefly, because a logout cannot be seen in any setting. Thread-safe.
class AccessCache {
 public:
  static constexpr absl::Duration kMaxAge = absl::Minutes(5);
  // A run should not begin with credentials that will soon need renewal.
  static constexpr absl::Duration kMinLifetime = absl::Minutes(6);

  explicit AccessCache(std::function<absl::Time()> clock = absl::Now) : clock_(std::move(clock)) {}

  // Credentials with no stated expiry are not kept: nothing says that they may be used again.
  void Keep(const std::string& key, const google::protobuf::MessageLite& value,
            int64_t expires_at_ms);
  bool Find(const std::string& key, google::protobuf::MessageLite& value);

  void Clear();

 private:
  struct Entry {
    std::string value;
    absl::Time until;
  };

  const Entry* Fresh(const std::string& key);

  const std::function<absl::Time()> clock_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

// Whether a run may have failed because its credentials were revoked. If so, the cache must be
// cleared, so that the next run sees a new login.
bool MayHaveStaleCredentials(const v1::RunResult& result);

// A key changes with any setting that could change the helper's answer, and with the files that a
// context names. A profile's key covers all profiles, because one can refer to any other.
std::string CacheKey(const std::string& profile, const AwsConfig& config);
std::string CacheKey(const KubeContext& context);

}  // namespace sandy::client
