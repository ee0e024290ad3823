// What a report presents as fact, read from the receipts of a session or a gather. The writer and
// the verifier both start here, so how calls are judged and grouped is part of the format: see
// kFormatVersion in page.h.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/evidence/source.h"
#include "client/report/data_files.h"

namespace sandy::report {

using evidence::AuditRecord;

// What a request or a tool's call was for.
struct Target {
  std::string action;
  std::string resource;  // May be empty, as may the place.
  std::string place;     // The account and region, or the cluster.

  auto operator<=>(const Target&) const = default;
};

// Calls of one run that were alike, and ended alike.
struct CallGroup {
  Target target;
  std::string result;
  size_t count = 0;
};

struct CallCount {
  std::string action;
  size_t count = 0;
};

struct RunCalls {
  size_t total = 0;
  std::vector<CallGroup> groups;  // In order of first use. They may add up to less than the total.
  // These three are of the successful calls, with the most frequent first.
  std::vector<CallCount> actions;
  std::vector<std::string> services;
  std::vector<std::string> places;
  uint64_t first_success = UINT64_MAX;        // The seq at which that call was made.
  std::map<std::string, size_t> digest_only;  // Replies that were not kept, by the word for why.
};

struct RunFacts {
  evidence::Source::Run id;
  std::string script = "(snippet)";
  std::string inputs_sha256;
  std::string inputs_not_kept;
  RunCalls calls;
  std::string started_at;
  std::string ended_at;
};

struct Finding {
  size_t ref = 0;      // From 1. A withdrawal changes no finding's number.
  size_t run = 0;      // An index of Facts::runs.
  AuditRecord record;  // An evidence entry, or in a gather an mcp_call.
  std::string sha256;  // Of its text.
  std::optional<v1::SessionContents::Withdrawal> withdrawal;
  // Where its data file came from, if it is older than `run`: an earlier run, or else no run at
  // all.
  std::optional<size_t> data_run;
  bool data_is_from_outside = false;
};

// A write that took effect or may have, or any write that was approved and sent.
struct Change {
  enum class Outcome { kApplied, kUnknown, kFailed };

  size_t run = 0;
  uint64_t seq = 0;
  std::string at;
  Target target;
  std::string server;  // A cluster's URL, or a hosted server's origin.
  Outcome outcome = Outcome::kUnknown;
  std::string detail;
  bool is_tool = false;
  std::string request_sha256;
  std::string request_not_kept;
  std::optional<AuditRecord> approval;  // Its approval_use.
};

// Data that was asked for and not obtained, or a write that was not made.
struct Gap {
  uint64_t seq = 0;    // Of the first time, if it happened more than once.
  std::string task;    // In a session, the run.
  std::string server;  // These two are set only in a gather.
  std::string tool;
  Target target;  // For a run that failed, the action is its script.
  // "server-unavailable", "call-failed" or "empty-result"; in a session also "call-refused",
  // "run-failed", "run-unfinished" or "run-interrupted".
  std::string reason;
  std::string detail;  // Displayable, and maybe of several lines.
  std::string error_code;
  std::string error_sha256;  // Of a server's error text, which the records do not hold.
  size_t count = 1;
  bool is_exploratory = false;  // It happened only in runs that failed and have no finding.
  size_t change = 0;            // The number of a change with the same target, if there is one.
};

struct Facts {
  std::string session;
  std::string user;
  uint64_t through = 0;               // The seq of the last record.
  std::optional<AuditRecord> gather;  // A gather's session_start.
  std::vector<RunFacts> runs;
  std::vector<Finding> findings;
  std::vector<Change> changes;
  std::map<std::string, size_t> more_changes;  // Those past the limit of that list, by action.
  std::vector<Gap> gaps;                       // The exploratory ones come last.
  std::vector<Gap> failed_runs;                // Those with no finding, which leave no gap.
  std::vector<Gap> overcome;                   // Calls that failed, and went through later.
  size_t unmarked_runs = 0;  // From a release whose records did not say which requests write.
  size_t rebuilt_runs = 0;   // Whose receipts were made afterwards.
  bool called_tools = false;

  size_t CountWithdrawn() const;
  size_t CountChanges() const;
};

// Reads each record once, in memory that does not grow with the number of requests.
absl::StatusOr<Facts> ReadFacts(evidence::Source& source);

// The text that an evidence entry puts in a report.
std::string TextOfEntry(const AuditRecord& entry);

// Empty if the finding has no data file, or the file did not exist.
std::optional<CitedFile> FileOf(const Finding& finding);

}  // namespace sandy::report
