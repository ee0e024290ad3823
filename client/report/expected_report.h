// What a session's audit records oblige its report to say. The writer and the verifier both start
// here, so its wording and grouping are part of the format: see kFormatVersion.
#pragma once

#include <string>
#include <vector>

#include "client/report/claim.h"
#include "client/report/document.h"

namespace sandy::report {

// Like calls of one run that succeeded.
struct CallCount {
  std::string action;
  size_t count = 0;
};

// A claim that is due, and all that must be shown with it.
struct Citation {
  AuditRecord record;
  std::string sha256;  // Of its text.
  Line heading;
  Line footnote;
  Line caveat;            // May be empty.
  std::vector<Line> row;  // In Provenance, after the ref.

  // In a session.
  std::string script;
  std::vector<CallCount> calls;  // The commonest.
};

struct ExpectedReport {
  enum class Kind { kGather, kSession };
  Kind kind;
  std::string session;
  uint64_t through = 0;
  std::string goal;
  std::vector<Line> about;  // Under the title.
  std::vector<Line> lead;   // At the start of Findings.
  std::vector<Citation> citations;
  std::vector<Gap> gaps;      // Without the words of servers.
  std::vector<Line> columns;  // Of Provenance.
};

// `records` are one user's for one session. DATA_LOSS if any that must be there is not.
absl::StatusOr<ExpectedReport> ExpectedGatherReport(const std::vector<AuditRecord>& records);
// They are oldest first. Those of an earlier session of the same name are left out.
absl::StatusOr<ExpectedReport> ExpectedSessionReport(const std::vector<AuditRecord>& records);

inline const char* NameOf(ExpectedReport::Kind kind) {
  return kind == ExpectedReport::Kind::kGather ? "gather" : "session";
}

}  // namespace sandy::report
