// Programs that the user's configuration names as sources of credentials. Their arguments and all
// that they print may hold secrets, so no error quotes any of it.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "client/common/environment.h"

namespace sandy::client {

// Splits at white space, honouring quotes and backslashes as a shell does, and expanding nothing.
absl::StatusOr<std::vector<std::string>> SplitCommand(absl::string_view command);

struct Helper {
  // A program with no "/" is sought on PATH, and then in the usual places, since MCP clients often
  // give their servers a bare PATH.
  std::vector<std::string> argv;
  Environment environment;
  std::string install_hint;  // Shown if the program is not found.
  // The profile to suggest logging in to if the helper reports an expired AWS login. By default,
  // the one that the helper is given by --profile or AWS_PROFILE.
  std::string aws_profile;
  absl::Duration timeout = absl::Seconds(60);
};

// Runs `helper` with no shell, terminal or input, and gives its stdout. A failure is ABORTED. If it
// is cut short, the processes that it started end with it.
absl::StatusOr<std::string> RunHelper(const Helper& helper, const std::stop_token& stop);

}  // namespace sandy::client
