// All that sandyd keeps of one run or gather, for `sandyctl exec show`.
#pragma once

#include <string>

#include "client/common/json.h"
#include "client/rpc/daemon.h"

namespace sandy::evidence {

// docs/evidence.md lists the members. A body that is missing is left out, and a member beside it
// says why.
absl::StatusOr<client::Json> ReadRunDetails(const client::Daemon& daemon, const std::string& id,
                                            bool with_replies);

}  // namespace sandy::evidence
