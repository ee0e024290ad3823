// The subcommands of `sandy`, which gives shell commands and Python what the `sandy` module gives
// TypeScript.
#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::command {

// Each takes the words that follow its name. INVALID_ARGUMENT means that they are wrong.
absl::Status AppendEvidence(const std::vector<std::string>& words);
absl::Status CallTool(std::vector<std::string> words);

// Reports progress on stderr, so that it stays out of pipes and command substitutions.
absl::Status ReportProgress(absl::string_view message);

// Sends sandyd a request, through sandy-runner, and waits for its answer.
absl::StatusOr<guest::ToRunner> AskDaemon(const guest::FromRunner& request);

}  // namespace sandy::command
