#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/common/json.h"
#include "client/report/claim.h"

namespace sandy::v1 {
class GatherResult;
}

namespace sandy::report {

struct ExpectedReport;
struct Document;
struct Notebook;
class SessionFiles;

// Free text that no audit record backs. It may hold any bytes.
struct Prose {
  std::string title;    // If empty, the goal or the session's investigation is the title.
  std::string summary;  // Optional. The report labels it as unchecked, and not a claim.
};

// Claims and gaps, each with its audit record, and the words around them.
class Report {
 public:
  // `start` is the audit line of session_start, and `results` may be in any order. Claims come in
  // the order of tasks, then of blocks. A `planError` is a gap. DATA_LOSS if a task has no result,
  // or a text is not what its record says.
  static absl::StatusOr<Report> OfGather(const std::string& start,
                                         const std::vector<v1::GatherResult>& results, Prose prose);

  // `records` are one user's for one session name, oldest first. See session.h.
  static absl::StatusOr<Report> OfSession(const std::vector<AuditRecord>& records,
                                          const SessionFiles& files, Prose prose);

  // For a summary that is written once the claims are known.
  void set_summary(std::string summary) { prose_.summary = std::move(summary); }

  const std::vector<Claim>& claims() const { return claims_; }
  const std::vector<Gap>& gaps() const { return gaps_; }
  const std::string& session() const;  // The audit log's: a gather's id, or a session's name.
  const ExpectedReport& expected() const { return *expected_; }
  // What is amiss with a session's files. The written report says so too.
  std::vector<std::string> notes() const;

  // For a gather, [{ref, text, source: {task, server, tool, argsHash, at, seq}}] and
  // [{task, server, tool, reason, detail, seq}]. docs/reports.md has a session's.
  client::Json ClaimsJson() const;
  client::Json GapsJson() const;

  Document Compose(const std::string& id, const std::string& generated_at) const;

 private:
  Report(ExpectedReport expected, Notebook notebook, Prose prose);

  std::shared_ptr<const ExpectedReport> expected_;
  std::shared_ptr<const Notebook> notebook_;
  Prose prose_;
  std::vector<Claim> claims_;  // One for each of `expected_->citations`.
  std::vector<Gap> gaps_;
};

}  // namespace sandy::report
