#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/report/format1/expected_report.h"
#include "client/report/format1/wording.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report::format1 {
namespace {

constexpr size_t kMaxActionsShown = 20;  // For each entry. The audit log has all.
constexpr int64_t kFirstFailingStatus = 400;

struct Run {
  std::string script = "(snippet)";
  std::optional<AuditRecord> unended;  // Its run_start, until its run_end comes.
  std::map<std::string, size_t> successes;
  uint64_t first_success = UINT64_MAX;  // The seq at which that call was made.
};

// What a session's runs did, from its records in order.
class History {
 public:
  explicit History(std::span<const AuditRecord> records) {
    for (const AuditRecord& record : records) {
      if (record.type() == "run_start") Start(record);
      if (record.type() == "request") Request(record);
      if (record.type() == "response") Response(record);
      if (record.type() == "mcp_call") ToolCall(record);
      if (record.type() == "evidence") entries_.push_back(record);
      if (record.type() == "run_end") End(record);
    }
    for (const auto& [seq, request] : unanswered_) {
      AddGap(request, request.Text("action"), "call-failed", "no response is recorded");
    }
    for (const auto& [id, run] : runs_) {
      if (run.unended) AddGap(*run.unended, run.script, "run-unfinished", "no end is recorded");
    }
  }

  const std::vector<AuditRecord>& entries() const { return entries_; }
  const Run& RunOf(const AuditRecord& record) { return runs_[record.run()]; }

  std::vector<Gap> Gaps() const {
    std::vector<Gap> gaps;
    gaps.reserve(gaps_.size());
    for (const auto& [key, gap] : gaps_) gaps.push_back(gap);
    std::ranges::sort(gaps, {}, [](const Gap& gap) { return gap.record.seq(); });
    return gaps;
  }

 private:
  void Start(const AuditRecord& record) {
    Run& run = runs_[record.run()];
    run.unended = record;
    if (record.Text("language") == "shell") run.script = "(command)";
    for (const char* key : {"cached", "script"}) {
      if (std::string name = record.Text(key); !name.empty()) run.script = std::move(name);
    }
  }

  void Request(const AuditRecord& record) {
    if (record.Text("decision") == "allowed") {
      unanswered_.emplace(record.seq(), record);
    } else {
      AddGap(record, record.Text("action"), "call-refused", record.Text("reason"));
    }
  }

  void Response(const AuditRecord& record) {
    const auto request = unanswered_.extract(record.Number("request"));
    if (request.empty()) return;
    const std::string action = request.mapped().Text("action");
    const int64_t status = record.Number("status");
    if (status >= kFirstFailingStatus) {
      AddGap(record, action, "call-failed", absl::StrCat("HTTP status ", status), "error");
    } else if (const std::string error = record.Text("error"); !error.empty()) {
      AddGap(record, action, "call-failed", error);
    } else {
      Succeed(request.mapped(), action);
    }
  }

  void ToolCall(const AuditRecord& record) {
    if (!record.List("resultHashes").empty()) {
      Succeed(record, absl::StrCat(record.Text("server"), "/", record.Text("tool")));
      return;
    }
    Gap gap = GapOfCall(record);
    gap.task = record.run();
    gap.error_sha256.clear();  // Only the script saw the server's error text.
    Add(gap);
  }

  void End(const AuditRecord& record) {
    Run& run = runs_[record.run()];
    run.unended.reset();
    const std::string outcome = record.Text("outcome");
    if (outcome == "ok") return;
    AddGap(record, run.script, "run-failed",
           absl::StrCat(absl::StrReplaceAll(outcome, {{"_", " "}}), ", exit code ",
                        record.Number("exitCode")),
           "detail");
  }

  void Succeed(const AuditRecord& call, const std::string& action) {
    Run& run = runs_[call.run()];
    ++run.successes[action];
    run.first_success = std::min(run.first_success, call.seq());
  }

  // `more` names a member of the record that adds to the detail.
  void AddGap(const AuditRecord& record, const std::string& what, const char* reason,
              std::string detail, const char* more = "") {
    if (const std::string text = record.Text(more); !text.empty()) detail += ": " + text;
    Add({record, record.run(), "", what, reason, Displayable(detail)});
  }

  void Add(const Gap& gap) {
    GapKey key = {gap.task, gap.server, gap.tool, gap.reason, gap.detail};
    const auto [entry, is_new] = gaps_.try_emplace(std::move(key), gap);
    if (!is_new) ++entry->second.count;
  }

  using GapKey = std::tuple<std::string, std::string, std::string, std::string, std::string>;

  std::map<std::string, Run> runs_;
  std::map<uint64_t, AuditRecord> unanswered_;
  std::vector<AuditRecord> entries_;
  std::map<GapKey, Gap> gaps_;
};

std::vector<CallCount> CommonestCalls(const Run& run) {
  std::vector<CallCount> calls;
  calls.reserve(run.successes.size());
  for (const auto& [action, count] : run.successes) calls.push_back({action, count});
  std::ranges::stable_sort(calls, std::greater(), &CallCount::count);
  return {calls.begin(), calls.begin() + std::min<ptrdiff_t>(std::ssize(calls), kMaxActionsShown)};
}

Line CallsCell(const std::vector<CallCount>& shown, const Run& run) {
  if (shown.empty()) return {Words("none")};
  Line line;
  for (const auto& [action, count] : shown) {
    line.insert(line.end(),
                {Words(line.empty() ? "" : ", "), Code(action), Words(absl::StrCat(" ×", count))});
  }
  if (const size_t rest = run.successes.size() - shown.size(); rest > 0) {
    line.push_back(Words(absl::StrCat(", and ", rest, " more")));
  }
  return line;
}

Line DataCell(const AuditRecord& entry) {
  const std::string file = entry.Text("dataFile");
  const std::string hash = entry.Text("dataSha256");
  if (file.empty()) return {Words("none")};
  if (hash.empty()) return {Code(file), Words(" (did not exist)")};
  return {Code(file), Words(absl::StrCat(" (", entry.Number("dataBytes"), " bytes) ")), Code(hash)};
}

Line Footnote(const AuditRecord& entry, const Run& run) {
  Line line = {Words("source: "), Code(run.script), Words(" in run "), Code(entry.run())};
  if (const std::string file = entry.Text("dataFile"); !file.empty()) {
    line.insert(line.end(), {Words(", with data in "), Code(file)});
  }
  const char* lead = ", on ";
  for (const std::string& id : entry.List("hypotheses")) {
    line.insert(line.end(), {Words(std::exchange(lead, ", ")), Code(id)});
  }
  return line;
}

Line Caveat(const AuditRecord& entry, const Run& run) {
  if (run.successes.empty()) {
    return {Strong("No successful call."),
            Words(" This run fetched nothing, so the entry rests on the script and its files.")};
  }
  if (entry.seq() > run.first_success) return {};
  return {Strong("Recorded before any successful call."),
          Words(" The run had fetched nothing when it made this entry.")};
}

Citation CitationOf(const AuditRecord& entry, const Run& run, const std::vector<CallCount>& calls) {
  return {.record = entry,
          .sha256 = Sha256Hex(SummaryOf(entry)),
          .heading = {Code(run.script), Words(" (run "), Code(entry.run()), Words(")")},
          .footnote = Footnote(entry, run),
          .caveat = Caveat(entry, run),
          .row = {{Code(entry.run())},
                  {Code(run.script), Words(" "), Code(entry.script_sha256())},
                  DataCell(entry),
                  CallsCell(calls, run),
                  {Text(entry.at())},
                  {Words(absl::StrCat(entry.seq()))}}};
}

}  // namespace

absl::StatusOr<ExpectedReport> ExpectedSessionReport(const std::vector<AuditRecord>& records) {
  const auto created = std::find_if(records.rbegin(), records.rend(), [](const AuditRecord& one) {
    return one.type() == "session_create";
  });
  if (records.empty()) return absl::DataLossError("the audit log has no record of the session");
  History history({created.base(), records.end()});

  ExpectedReport expected = {.kind = ExpectedReport::Kind::kSession,
                             .session = records.back().session(),
                             .through = records.back().seq(),
                             .gaps = history.Gaps()};
  std::map<std::string, std::vector<CallCount>> calls;
  for (const AuditRecord& entry : history.entries()) {
    const Run& run = history.RunOf(entry);
    if (!calls.contains(entry.run())) calls[entry.run()] = CommonestCalls(run);
    expected.citations.push_back(CitationOf(entry, run, calls[entry.run()]));
  }
  expected.about = {SessionLine(expected.session, expected.through)};
  if (expected.citations.empty()) {
    expected.lead = {NoDataLine(), {Words("No script of this session has recorded evidence.")}};
  } else {
    expected.lead = {
        {Words("Each finding is the script's own words. The audit log shows what wrote "
               "it and what that run called, not that it is true.")}};
  }
  for (const char* name :
       {"Ref", "Run", "Script (sha256)", "Data (sha256)", "Successful calls", "At", "Audit seq"}) {
    expected.columns.push_back({Words(name)});
  }
  return expected;
}

}  // namespace sandy::report::format1
