// What a report must say, derived from a session's audit records. The writer and the verifier both
// start here, so its wording and grouping are part of the format: see kFormatVersion.
#pragma once

#include <string>
#include <vector>

#include "client/report/claim.h"
#include "client/report/document.h"

namespace sandy::report {

// How many times one run called an action successfully.
struct CallCount {
  std::string action;
  size_t count = 0;
};

// A claim that the report must make, and everything that must be shown with it.
struct Citation {
  AuditRecord record;
  std::string sha256;  // Of its text.
  Line heading;
  Line footnote;
  Line caveat;            // May be empty.
  std::vector<Line> row;  // In Provenance, after the ref.

  // In a session.
  std::string script;
  std::vector<CallCount> calls;  // The run's most frequent calls.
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
  std::vector<Gap> gaps;      // Without the servers' error text.
  std::vector<Line> columns;  // Of Provenance.
};

// `records` are one user's records of one session. DATA_LOSS if a required one is missing.
absl::StatusOr<ExpectedReport> ExpectedGatherReport(const std::vector<AuditRecord>& records);
// The records are oldest first. Those of an earlier session with the same name are ignored.
absl::StatusOr<ExpectedReport> ExpectedSessionReport(const std::vector<AuditRecord>& records);

inline const char* NameOf(ExpectedReport::Kind kind) {
  return kind == ExpectedReport::Kind::kGather ? "gather" : "session";
}

}  // namespace sandy::report
