// Tracks clock skew between this host and AWS, which rejects signatures that are a few minutes off.
// An SDK corrects for skew by itself, but the gateway replaces the SDK's signature.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <string>

#include <absl/time/clock.h>

#include "gateway/http/message.h"

namespace sandy::gateway {

struct HostTime {
  static HostTime Now() { return {absl::Now(), std::chrono::steady_clock::now()}; }

  absl::Time wall;
  std::chrono::steady_clock::time_point steady;
};

class AwsClock {
 public:
  // How far AWS is ahead of the host. It is zero until a reply has shown otherwise, and again once
  // the host's clock has been set, which has probably fixed it.
  absl::Duration Offset(HostTime host = HostTime::Now()) const;
  absl::Time Now(HostTime host = HostTime::Now()) const { return host.wall + Offset(host); }
  // The time to compare expiry against. Some keys get their expiry from AWS and others from a local
  // broker, so keys count as expired only if both clocks agree.
  absl::Time Earliest(HostTime host = HostTime::Now()) const {
    return std::min(host.wall, Now(host));
  }

  // Reads the Date of the reply to a request that was dated `signed_at`. Only for replies of AWS
  // itself, or of the grant's override: any other server could make all later requests fail.
  void Learn(const Headers& reply, absl::Time signed_at, HostTime host = HostTime::Now());

 private:
  absl::Duration offset_;
  HostTime learnt_at_;
};

// One for each endpoint override, by "HOST:PORT", and one for AWS.
using AwsClocks = std::map<std::string, AwsClock>;
inline constexpr const char* kRealAws = "";

// Whether only AWS can hold a certificate for `host`, as Amazon Managed Prometheus in `region`.
bool IsManagedPrometheus(absl::string_view host, absl::string_view region);

}  // namespace sandy::gateway
