// Collects the writes of a session or a gather from its records.
#pragma once

#include <map>
#include <string>

#include "client/report/facts.h"

namespace sandy::report {

class ChangeList {
 public:
  explicit ChangeList(Facts& facts) : facts_(facts) {}

  // Each takes a record of the last of the facts' runs.
  void UseApproval(const AuditRecord& use);
  void EndApproval(const AuditRecord& end);
  // For an allowed request or a tool's call. False if no approval let it through.
  bool AddApproved(const AuditRecord& call);
  void AddGranted(const AuditRecord& request, Change::Outcome outcome, const std::string& detail);
  void EndRun();

 private:
  Facts& facts_;
  size_t before_this_run_ = 0;
  std::map<std::string, Change> approved_;  // This run's, by the approval's id.
};

}  // namespace sandy::report
