// The AWS accounts and Kubernetes clusters that a server may read.
#pragma once

#include <string>
#include <vector>

#include "sandyd/mcp_servers/plan.h"

namespace sandy {

// Sets `plan.access` and adds the grant's blocks for it, if `server` asks to read anything.
// PERMISSION_DENIED if the grant does not allow that.
absl::Status PlanReads(const v1::McpServer& server, const v1::Grant& grant, ServerPlan& plan);

// Equal for two plans if a server that started with one can go on with the other's credentials.
std::string WhatIsRead(const RunAccess& access);

// For a status or a record: "AWS profile prod in eu-west-1", "Kubernetes context staging".
std::vector<std::string> DescribeReads(const ServerPlan& plan);

}  // namespace sandy
