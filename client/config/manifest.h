// The manifest: {"servers": [...]}.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/config/document.h"

namespace sandy::config {

bool IsServerName(absl::string_view name);

// Fills `config.servers`, within the hosts and paths that `config` already has, and adds to its
// `unused` and `notes`. Faults are recorded in `manifest`.
void ReadManifest(const Field& manifest, Config& config);

}  // namespace sandy::config
