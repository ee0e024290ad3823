#pragma once

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "lib/base/status.h"

namespace sandy::ctl {

// "90s", "15m", "2h" or "7d" before `now`; "2026-01-31"; or "2026-01-31T08:00:00Z". With no offset
// it is UTC, as the log is.
absl::StatusOr<absl::Time> ParseTimeArgument(absl::string_view text, absl::Time now);

}  // namespace sandy::ctl
