#pragma once

#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// What the grant would make of `server`, which must belong to a config that passed CheckMcpConfig.
// It starts nothing and needs no image. `error` has a line for every refusal, and not only for the
// first, so that an operator can fix them all at once. `tools` has only those that are refused.
v1::McpServerStatus JudgeServer(const v1::McpConfig& config, const v1::McpServer& server,
                                const policy::Caller& caller, const v1::Grant& grant);

}  // namespace sandy
