// sandy_run_sandbox's parameters, and which of them go together.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/views/output_page.h"
#include "lib/mcp/parameters.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::shim {

std::vector<mcp::Parameter> SandboxParameters();

// `given` if it names a mode, and otherwise the default.
std::string ModeName(const std::string& given);

// Only the fields of its mode are set. Defaults are filled in.
struct SandboxCall {
  enum class Mode { kExecute, kStream, kAsync, kStatus, kCancel, kList, kTest };

  // Names any parameter that is missing, or does not go with the mode or with another. One that is
  // empty or has its default counts as absent, since some clients fill in all of them.
  static absl::StatusOr<SandboxCall> Parse(const mcp::Arguments& arguments);

  Mode mode = Mode::kExecute;

  v1::Snippet snippet;
  uint64_t timeout_ms = 0;  // Zero leaves the default to sandyd, which fits it to the grant.
  std::vector<std::string> warnings;

  std::string execution_id;
  uint64_t wait_ms = 0;
  client::OutputOffsets from;

  std::vector<std::string> states;
  uint32_t limit = 0;
  uint64_t completed_within_ms = 0;
};

}  // namespace sandy::shim
