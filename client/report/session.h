// The report of a script investigation.
#pragma once

#include <optional>
#include <string>

#include "client/report/publish.h"

namespace sandy::report {

struct SessionReportRequest {
  std::string session;
  Prose prose;
  // A name inside the session's folder, and outside its scripts/ and output/. It may come from a
  // model. Empty for "report.md" or "report.html".
  std::string file;
  // In place of `file`, any path. Only for one that the user typed.
  std::string path;
  std::optional<Format> format;  // Must agree with the extension, if a name is given.
};

struct SessionReport {
  Report report;
  absl::StatusOr<Published> published;
};

// Makes and publishes the report of one of the caller's sessions. An error means a bad request, or
// no such session or daemon. If the report could not be written, the error is in `published`.
absl::StatusOr<SessionReport> ReportSession(const client::Daemon& daemon,
                                            const SessionReportRequest& order);

struct Withdrawn {
  size_t ref = 0;
  std::string text;
  std::string reason;  // The first that was given, if it was withdrawn before.
};

// `finding` is its number in the session's reports, or the id of its evidence entry.
absl::StatusOr<Withdrawn> WithdrawFinding(const client::Daemon& daemon, const std::string& session,
                                          const std::string& finding, const std::string& reason);

// {session, notes, claims, gaps, changes, withdrawn, failedRuns}, and {reportId, reportPath,
// reportNotice?} or {reportError}.
client::Json ToJson(const SessionReport& made);

// The same for a terminal or a model: counts, notes, and a last line that starts "report: ".
std::string ToText(const SessionReport& made);

}  // namespace sandy::report
