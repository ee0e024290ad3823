#pragma once

#include <string>
#include <vector>

#include "client/report/record.h"
#include "client/rpc/daemon.h"

namespace sandy::report {

struct SessionLog {
  std::vector<AuditRecord> records;  // Oldest first.
  absl::Status damage;               // Why the first line that is left out is no record.
};

// The caller's records of a session, or with `everyones`, those of all who have used its name.
absl::StatusOr<SessionLog> ReadSessionLog(const client::Daemon& daemon, const std::string& session,
                                          bool everyones);

}  // namespace sandy::report
