// Checks a report's file against the audit log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/report/compare.h"
#include "client/report/publish.h"
#include "client/rpc/daemon.h"

namespace sandy::report {

// A parsed report file, not yet verified.
struct ReportFile {
  // INVALID_ARGUMENT unless it names its id and its session, in a format that this release knows.
  // A byte order mark and CRLF line ends make no difference.
  static absl::StatusOr<ReportFile> Parse(absl::string_view bytes);
  static absl::StatusOr<ReportFile> Read(const std::string& path);

  std::string id;
  std::string session;
  Format format;
  std::string sha256;
  bool has_controls = false;  // It has control characters or invalid UTF-8.
  Document document;
};

struct Verdict {
  std::vector<Problem> problems;  // Empty if the report is valid.
  // These are set if the log has a record of the report.
  std::optional<AuditRecord> record;
  size_t claims = 0;
  size_t gaps = 0;
  size_t later_entries = 0;  // Evidence that the session has recorded since.
  size_t other_breaks = 0;   // Of the audit log, outside the report's records.
};

// `records` are those of the file's session, oldest first. The `report` record among them came from
// a client, so it is trusted only to say where to look. What the report must contain is derived
// from sandyd's own records.
Verdict VerifyAgainstLog(const ReportFile& file, const std::vector<AuditRecord>& records);

// The same with the daemon's log, whose chain must be whole from the session's start to the
// report's record. Operators can verify anyone's report.
absl::StatusOr<Verdict> Verify(const client::Daemon& daemon, const ReportFile& file);

}  // namespace sandy::report
