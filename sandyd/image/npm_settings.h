#pragma once

#include <string>

#include "sandyd/jails/plan.h"

namespace sandy {

// Gives a builder's jail the way to the registry that npm would take for root on this host: the
// registry, its token, the proxy and the CAs, from npmrc files that only root can change and from
// sandyd's environment. No other setting passes.
void AddNpmSettings(const std::string& node_prefix, JailPlan& plan);

}  // namespace sandy
