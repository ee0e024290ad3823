// A config as the daemon takes it.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::config {

// Resolves every reference, so the result holds secrets: send it to the daemon and nowhere else. A
// path that is not a folder on this host is left out, with a printable sentence in `notes`.
absl::StatusOr<v1::McpConfig> ToMcpConfig(
    const Config& config, bool offline, std::vector<std::string>* notes = nullptr,
    const client::Environment& environment = client::CurrentEnvironment());

}  // namespace sandy::config
