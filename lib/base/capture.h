// Running a command for what it prints.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/status.h"

namespace sandy {

struct CaptureLimits {
  absl::Duration time;
  size_t bytes;  // Of stdout, and of stderr.
  std::function<bool()> abandoned;
};

struct Captured {
  int exit_code = 0;
  std::string out;
  std::string err;
  bool err_is_cut = false;
};

// Runs argv[0] with no terminal or input. Output is read until the process exits, not until its
// pipes close, because a background process that it started may hold them for ever. If it is
// stopped early, its process group is killed too. Error messages are worded to follow the program's
// name, and never quote its output.
absl::StatusOr<Captured> Capture(const std::vector<std::string>& argv,
                                 const std::vector<std::string>& env, const CaptureLimits& limits);

// The same, for a command whose stderr is only for a log. Excess stderr is truncated instead of
// causing an error, and `printed` has what it printed even after an error.
absl::Status CaptureForLog(const std::vector<std::string>& argv,
                           const std::vector<std::string>& env, const CaptureLimits& limits,
                           Captured& printed);

}  // namespace sandy
