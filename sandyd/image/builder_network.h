#pragma once

#include <set>
#include <string>

#include "sandy/v1/policy.pb.h"
#include "sandyd/jails/plan.h"

namespace sandy {

// Gives a jail that downloads the host's resolver, a proxy and CAs, in the variables that npm, pip
// and most other programs read. The proxy is the policy's, or else that of sandyd's environment.
// /etc/ca.pem holds the host's CAs, the policy's, and those in `ca_files`.
absl::Status AddBuilderNetwork(const v1::NetworkSettings& network, std::set<std::string> ca_files,
                               JailPlan& plan);

}  // namespace sandy
