// Checks a report's file against the audit log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/evidence/source.h"
#include "client/report/compare.h"
#include "client/report/data_files.h"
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
  size_t version = 1;  // Of the format. Only 2 and later rest on receipts.
  std::string sha256;
  bool has_controls = false;  // It has control characters or invalid UTF-8.
  Document document;
};

struct Verdict {
  std::vector<Problem> problems;  // Empty if the report is valid.
  // What could not be checked, and why, each as one printable line. It leaves the report valid.
  std::vector<std::string> unchecked;
  // These are set if the log has a record of the report.
  std::optional<AuditRecord> record;
  size_t claims = 0;
  size_t gaps = 0;
  size_t changes = 0;
  size_t withdrawn = 0;
  size_t later_entries = 0;  // Evidence that the session has recorded since.
  size_t other_breaks = 0;   // Of the audit log, outside the report's records.
};

// Checks a file of format 2, with no daemon. `receipt` is the report's, of type kReportPredicate,
// and the caller checks its signature. `source` has the contents that it lists. Evidence that does
// not match its digest is a problem in the verdict, and an error is a failure to read.
absl::StatusOr<Verdict> VerifyAgainstEvidence(const ReportFile& file,
                                              const evidence::SignedStatement& receipt,
                                              evidence::Source& source,
                                              const DataFileReader& read_data);

// The files that the findings cite, each once. A withdrawn finding cites none.
absl::StatusOr<std::vector<CitedFile>> ListCitedFiles(evidence::Source& source);

// `records` are those of the file's session, oldest first. The `report` record among them came from
// a client, so it is trusted only to say where to look. What the report must contain is derived
// from sandyd's own records.
Verdict VerifyAgainstLog(const ReportFile& file, const std::vector<AuditRecord>& records);

// The same with the daemon's log, whose chain must be whole from the session's start to the
// report's record. Operators can verify anyone's report.
absl::StatusOr<Verdict> Verify(const client::Daemon& daemon, const ReportFile& file);

}  // namespace sandy::report
