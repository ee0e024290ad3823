// Checks a report of format 1 against the audit log. Sandy no longer writes that format, and this
// folder has only what reading it needs. tests/unit/client/report/v1 has examples.
#pragma once

#include <vector>

#include "client/report/verify.h"

namespace sandy::report::format1 {

// `records` are those of the file's session, oldest first. The `report` record among them came from
// a client, so it is trusted only to say where to look. What the report must contain is derived
// from sandyd's own records. `some_expired` says that retention has removed the start of the log.
Verdict VerifyAgainstLog(const ReportFile& file, const std::vector<evidence::AuditRecord>& records,
                         bool some_expired);

// The same with the daemon's log, whose chain must be whole from the session's start to the
// report's record.
absl::StatusOr<Verdict> VerifyOnHost(const client::Daemon& daemon, const ReportFile& file);

}  // namespace sandy::report::format1
