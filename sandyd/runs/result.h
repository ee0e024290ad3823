#pragma once

#include <string>

#include <absl/status/status.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Makes a result with the exit code that sandy.proto specifies for `outcome`.
v1::RunResult MakeResult(v1::RunResult::Outcome outcome, absl::string_view detail);

// For a script that ended by itself.
v1::RunResult ResultOfExit(int exit_code);

// For a run that Sandy could not carry out.
v1::RunResult ResultOfError(const absl::Status& error);

std::string OutcomeName(v1::RunResult::Outcome outcome);

}  // namespace sandy
