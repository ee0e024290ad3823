// What a report reads from a session's output folder. Scripts can write all of it, so no claim
// relies on it, and nothing in it can make a report fail.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/report/facts.h"
#include "client/report/line.h"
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
  std::set<size_t> changed;  // The number of each finding whose data file is no longer the same.
};

// Each hypothesis that the notebook or a finding names, with the findings that bear on it.
std::vector<Line> ListHypotheses(const Notebook& notebook, const Facts& facts);

class SessionFiles {
 public:
  // Construct this before taking the snapshot, so that an entry that a script is adding right now
  // is not mistaken for a forged one.
  explicit SessionFiles(absl::StatusOr<UniqueFd> output);

  Notebook CompareWith(const Facts& facts) const;
  // It may outlive this.
  DataFileReader DataReader() const;

 private:
  void ReadHypotheses();
  void ReadLedger();
  std::string Read(const char* name, size_t max_bytes);
  void Note(const char* name, absl::string_view words);

  std::shared_ptr<const UniqueFd> output_;  // Null if it could not be opened.
  Notebook notebook_;
  std::vector<std::pair<std::string, std::string>> ledger_;  // Each line's id and summary.
};

}  // namespace sandy::report
