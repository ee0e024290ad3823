// What a report reads from a session's output folder. Scripts can write all of it, so no claim
// relies on it, and nothing in it can make a report fail.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/report/expected_report.h"
#include "lib/base/fd.h"

namespace sandy::report {

struct Hypothesis {
  std::string id;
  std::string statement;
  std::string status;
  std::string role;
};

struct Notebook {
  std::string investigation;
  std::vector<Hypothesis> hypotheses;  // No two have one id.
  std::vector<Line> notes;
  std::set<uint64_t> changed;  // The seq of each entry whose data file is no longer the same.
};

class SessionFiles {
 public:
  // Construct this before reading the audit log. An evidence entry reaches the log before the file,
  // so in that order an entry that a script is adding right now is not mistaken for a forged one.
  explicit SessionFiles(absl::StatusOr<UniqueFd> output);

  Notebook CompareWith(const ExpectedReport& expected) const;

 private:
  void ReadHypotheses();
  void ReadLedger();
  std::string Read(const char* name, size_t max_bytes);
  void Note(const char* name, absl::string_view words);

  UniqueFd output_;
  Notebook notebook_;
  std::vector<std::pair<std::string, std::string>> ledger_;  // Each line's id and summary.
};

}  // namespace sandy::report
