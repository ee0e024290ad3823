// The three small protocols that sandyd speaks with systemd, all of which systemd keeps stable.
// libsystemd has no static archive, and would load six more libraries into root.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::systemd {

// Reports a change of state, such as "READY=1". Does nothing unless systemd asked for reports.
void Notify(absl::string_view state);

// Takes the listening socket that systemd passed, if it passed one. Call it once.
absl::StatusOr<std::optional<UniqueFd>> TakeSocket();

// Sends one entry of named fields to the journal.
absl::Status SendEntry(const std::vector<std::pair<std::string, std::string>>& fields);

}  // namespace sandy::systemd
