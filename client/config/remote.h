// The keys of a manifest's entry for a server that runs elsewhere.
#pragma once

#include "client/config/config.h"
#include "client/config/document.h"

namespace sandy::config {

void ReadRemote(const Field& entry, Config& config, ServerConfig& server);

}  // namespace sandy::config
