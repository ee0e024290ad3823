#pragma once

#include <string>

#include "sandyd/jails/plan.h"

namespace sandy {

// Gives a builder's jail the registry settings that npm would use for root on this host: the
// registry, its token, the proxy and the CAs. They come from npmrc files that only root can change,
// and from sandyd's environment. No other setting is passed on.
void AddNpmSettings(const std::string& node_prefix, JailPlan& plan);

}  // namespace sandy
