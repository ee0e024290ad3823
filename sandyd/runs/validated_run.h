#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/names.h"
#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/workspace.h"
#include "sandyd/runs/access.h"
#include "sandyd/runs/snippet.h"
#include "sandyd/runtimes/runtime.h"

namespace sandy {

struct Recording;

// A request to run a script, once it is known to be well formed, within limits and granted.
struct ValidatedRun {
  static absl::StatusOr<ValidatedRun> Parse(const v1::StartRunRequest& request,
                                            const policy::Caller& caller, const v1::Grant& grant,
                                            ScriptCache& cache);

  // The text of the script or the snippet.
  const std::string& Code() const;

  std::optional<SessionName> session;
  // Exactly one of these two.
  std::optional<ScriptPath> script;
  std::optional<ValidatedSnippet> snippet;
  const Runtime* runtime;
  std::vector<std::string> args;
  Workspace workspace;  // If the output folder is a copy, RunManager adds it later.
  RunAccess access;
  absl::Duration timeout;
  v1::Backend backend;
  v1::Grant grant;
  std::string seed;  // For the code's random numbers, in hex. Only a run in a session has one.
  std::shared_ptr<const Recording> recording;  // Null unless the run is a replay.
};

}  // namespace sandy
