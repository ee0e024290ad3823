// Results go to stdout; progress and errors go to stderr.
#pragma once

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::ctl {

absl::Status Print(absl::string_view text);

// Each prints a command's result, and returns `exit_code` unless the result could not be written.
absl::StatusOr<int> Finish(absl::string_view text, int exit_code = 0);
absl::StatusOr<int> FinishJson(const client::Json& value, int exit_code = 0);

// Replaces what the terminal shows with as many of these lines as fit.
absl::Status Redraw(absl::string_view lines);

// One line on stderr, without escapes.
void Note(absl::string_view line);

// Returns the exit status for `error`.
int PrintError(const absl::Status& error, bool json, bool as_run);

}  // namespace sandy::ctl
