#pragma once

#include <string>
#include <vector>

#include "client/evidence/record.h"
#include "client/rpc/daemon.h"

namespace sandy::report::format1 {

using evidence::AuditRecord;

struct SessionLog {
  std::vector<AuditRecord> records;  // Oldest first.
  absl::Status damage;               // The error for the first line that could not be parsed.
};

// The caller's records of a session. With `everyones`, the records of every user's sessions of that
// name.
absl::StatusOr<SessionLog> ReadSessionLog(const client::Daemon& daemon, const std::string& session,
                                          bool everyones);

}  // namespace sandy::report::format1
