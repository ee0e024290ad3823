// What a report of format 1 must say, derived from a session's audit records.
#pragma once

#include <string>
#include <vector>

#include "client/report/format1/document.h"
#include "client/report/format1/gap.h"

namespace sandy::report::format1 {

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
// The records are oldest first. Those of an earlier session with the same name are ignored. With
// no session_create, which retention may have removed, all of them count.
absl::StatusOr<ExpectedReport> ExpectedSessionReport(const std::vector<AuditRecord>& records);

inline const char* NameOf(ExpectedReport::Kind kind) {
  return kind == ExpectedReport::Kind::kGather ? "gather" : "session";
}

}  // namespace sandy::report::format1
