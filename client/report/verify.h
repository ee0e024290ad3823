// Checks a report's file against the evidence that it rests on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/evidence/source.h"
#include "client/report/data_files.h"
#include "client/report/publish.h"
#include "client/rpc/daemon.h"

namespace sandy::report {

// A report's file, not yet verified.
struct ReportFile {
  // INVALID_ARGUMENT unless it names its id and its session, in a format that this release knows.
  // A byte order mark and CRLF line ends make no difference.
  static absl::StatusOr<ReportFile> Parse(absl::string_view bytes);
  static absl::StatusOr<ReportFile> Read(const std::string& path);

  // Whether it has control characters or invalid UTF-8.
  bool HasControls() const;

  std::string id;
  std::string session;
  Format format;
  size_t version = 1;  // Of the format. Only 2 and later rest on receipts.
  std::string sha256;
  std::string text;
};

struct Problem {
  std::string kind;    // docs/reports.md lists them.
  size_t ref = 0;      // The claim's number, if it is about one.
  std::string detail;  // One printable line.
};

struct Verdict {
  struct Recorded {
    std::string user;
    std::string at;
    uint64_t seq = 0;  // Of its audit record, for format 1.
  };

  std::vector<Problem> problems;  // Empty if the report is valid.
  // What could not be checked, and why, each as one printable line. It leaves the report valid.
  std::vector<std::string> unchecked;
  // The rest are set if the report is known.
  std::optional<Recorded> recorded;
  size_t claims = 0;  // Not counting the withdrawn.
  size_t gaps = 0;
  size_t changes = 0;
  size_t withdrawn = 0;
  // These two say what has happened in the session since, which only its host knows.
  size_t later_entries = 0;
  std::vector<size_t> later_withdrawals;  // The claims' numbers.
  size_t other_breaks = 0;                // For format 1: of the audit log, outside its records.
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

// Checks a file of any format on the host that wrote it. Operators can verify anyone's report.
absl::StatusOr<Verdict> Verify(const client::Daemon& daemon, const ReportFile& file);

}  // namespace sandy::report
