// Groups a session's failures, and tells those that left a gap from those that did not.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "client/report/facts.h"

namespace sandy::report {

class GapList {
 public:
  // `family` names calls of one kind, such as an action. Past a limit, a family's gaps are counted
  // together, so that a loop over many resources cannot bury the others. `request` identifies the
  // request, if a later success of the same one would close the gap.
  void Add(Gap gap, const std::string& family, const std::string& request);
  void Close(const std::string& request);
  void EndRun(bool was_exploratory);

  // Fills in `gaps` and `overcome`. The changes must be there already.
  void MoveTo(Facts& facts) &&;

 private:
  struct Entry {
    Gap gap;
    size_t open = 0;  // How many of its requests have not succeeded since.
  };
  using Key = std::tuple<Target, std::string, std::string>;
  static Key KeyOf(const Gap& gap) { return {gap.target, gap.reason, gap.detail}; }

  void Generalize(Gap& gap, const std::string& family);

  std::vector<Entry> entries_;
  std::map<Key, size_t> indexes_;
  std::map<std::pair<std::string, std::string>, size_t> family_sizes_;
  std::map<std::string, std::set<size_t>> waiting_;  // The entries that each request would close.
  std::set<size_t> in_this_run_;
};

// The `request` of a call that was refused for want of this approval.
inline std::string RequestOfApproval(const std::string& id) { return "approval " + id; }

}  // namespace sandy::report
