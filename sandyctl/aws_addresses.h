// The check of `sandyctl doctor` for VPC endpoints with private DNS. They give AWS's names private
// addresses, which the gateway refuses until the grant lists them.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "sandyctl/diagnosis.h"

namespace sandy::ctl {

// Looks up the names of common services, in `region` or else in the regions that the environment,
// `profiles` and the grant give. It looks up nothing that the gateway would not, and dials nothing.
Finding ExamineAwsAddresses(const client::Daemon& daemon, const std::string& region,
                            const std::vector<std::string>& profiles);

}  // namespace sandy::ctl
