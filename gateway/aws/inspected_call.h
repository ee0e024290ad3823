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
  // The verified signature, or the reason to refuse the request regardless of the policy.
  absl::StatusOr<Authorization> authorization;
};

// The part of a host's endpoint that `request` claims to be signed for. The functions below take
// this, and InspectCall checks the claim.
Endpoint AddressedEndpoint(const Endpoint& endpoint, const Request& request);

// Whether the body is streamed upstream. If not, read it into the request before InspectCall.
bool BodyStreams(const Endpoint& endpoint, const Request& request);

// Identifies the operation, and checks that the request is signed with `placeholder` for this
// endpoint.
InspectedCall InspectCall(const Endpoint& endpoint, const Request& request,
                          const Keys& placeholder);

}  // namespace sandy::gateway
