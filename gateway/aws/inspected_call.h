// What the gateway establishes about a request to AWS before it asks the daemon.
#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/aws/sigv4.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

struct InspectedCall {
  std::string operation;  // Empty if unknown. Set even for a refused call, for the record.
  std::string region;
  // Why the request may not leave whatever the policy says; or else its verified signature.
  absl::StatusOr<Authorization> authorization;
};

// Whether the body goes upstream as it arrives. Any other must be in the request for InspectCall.
bool BodyStreams(const Endpoint& endpoint, const Request& request);

// Names the request, and checks that it is signed with `placeholder` for this very endpoint.
InspectedCall InspectCall(const Endpoint& endpoint, const Request& request,
                          const Keys& placeholder);

}  // namespace sandy::gateway
