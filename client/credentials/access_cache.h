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

// What credential helpers lately answered, since one takes far longer than a run. It is held in
// memory only, and briefly, as a logout shows in no setting. Any thread may use it.
class AccessCache {
 public:
  static constexpr absl::Duration kMaxAge = absl::Minutes(5);
  // A run should not begin with credentials that are about due for renewal.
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

// Whether a run may have failed because its credentials were revoked. The user may then log in
// again, which the next run must see.
bool CastsDoubtOnCredentials(const v1::RunResult& result);

// Each changes with any setting that could change the answer, and with the files that a context
// names. A profile can draw on any other.
std::string CacheKey(const std::string& profile, const AwsConfig& config);
std::string CacheKey(const KubeContext& context);

}  // namespace sandy::client
