// The findings of `sandyctl doctor` that come from running something in a sandbox.
#pragma once

#include <vector>

#include "client/runs/run.h"
#include "sandyctl/diagnosis.h"

namespace sandy::ctl {

// One for each context that `options` name, and for each of the grant's Prometheus and Loki
// servers.
std::vector<Finding> ExamineServers(const client::Daemon& daemon, const v1::GrantedAccess& granted,
                                    const client::RunOptions& options);

// One for each well-known tool and Python package. None of them is a failure.
std::vector<Finding> ExamineTools(const client::Daemon& daemon, const v1::GrantedAccess& granted);

}  // namespace sandy::ctl
