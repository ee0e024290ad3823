// How many calls that cost money or disturb production one user may make in an hour.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "policy/aws_request.h"
#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

struct AwsCap {
  // Calls are counted under this, so a cap keeps its count when only `calls` changes.
  std::string Name() const;

  std::vector<std::string> actions;
  uint32_t calls = 0;
};

// The caps against which a request counts: the grant's, or else the built-in ones.
std::vector<AwsCap> CapsFor(const v1::Grant& grant, const AwsRequest& request);

// `next` is when the cap next has room.
Decision RefuseOverCap(const AwsRequest& request, const AwsCap& cap, absl::Time next);

}  // namespace sandy::policy
