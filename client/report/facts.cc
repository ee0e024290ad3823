#include "client/report/facts.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "client/report/calls.h"
#include "client/report/change_list.h"
#include "client/report/gap_list.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

// Two calls with the same identity ask for the same thing.
std::string IdentityOf(const AuditRecord& call, const Target& target) {
  Sha256 hash;
  for (const std::string& part : {target.action, target.resource, target.place,
                                  call.Text("argsHash"), call.Text("requestSha256")}) {
    hash.UpdateField(part);
  }
  return hash.FinishHex();
}

// A file's time comes from a coarse clock, which can be a tick behind.
bool IsWellBefore(const std::string& file_time, const std::string& time) {
  absl::Time first;
  absl::Time second;
  return absl::ParseTime(absl::RFC3339_full, file_time, &first, nullptr) &&
         absl::ParseTime(absl::RFC3339_full, time, &second, nullptr) &&
         second - first > absl::Milliseconds(10);
}

class SessionReader {
 public:
  SessionReader(evidence::Source& source, Facts& facts)
      : source_(source), facts_(facts), changes_(facts) {}

  absl::Status Read() && {
    for (const evidence::Source::Run& id : source_.contents().runs()) RETURN_IF_ERROR(ReadRun(id));
    std::move(gaps_).MoveTo(facts_);
    std::map<std::string, const v1::SessionContents::Withdrawal*> withdrawals;
    for (const auto& one : source_.contents().withdrawals()) withdrawals[one.id()] = &one;
    for (Finding& finding : facts_.findings) {
      const auto found = withdrawals.find(finding.record.Text("id"));
      if (found != withdrawals.end()) finding.withdrawal = *found->second;
    }
    return absl::OkStatus();
  }

 private:
  RunFacts& run() { return facts_.runs.back(); }

  absl::Status ReadRun(const evidence::Source::Run& id) {
    facts_.runs.push_back({id});
    if (!id.script().empty()) run().script = id.script();
    if (id.receipt_sha256().empty()) {
      facts_.gaps.push_back(GapOfRun(
          0, "run-unfinished", "it had not ended, so its findings and changes are not listed"));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const evidence::SignedStatement receipt, source_.ReadReceipt(id));
    if (receipt.statement.predicate().receipt().rebuilt()) ++facts_.rebuilt_runs;
    const size_t earlier_findings = facts_.findings.size();
    failure_.reset();
    has_ended_ = false;
    RETURN_IF_ERROR(source_.ForEachRecord(
        id,
        [this](const std::string& /*line*/, const AuditRecord& record) { return Add(record); }));
    for (const auto& [seq, request] : std::exchange(unanswered_, {})) Conclude(request, nullptr);
    changes_.EndRun();

    run().calls = std::exchange(tally_, {}).Finish();
    const bool has_findings = facts_.findings.size() > earlier_findings;
    if (failure_) (has_findings ? facts_.gaps : facts_.failed_runs).push_back(*failure_);
    gaps_.EndRun(failure_ && !has_findings);
    if (!has_ended_) {
      facts_.gaps.push_back(
          GapOfRun(0, "run-interrupted", "no end is recorded, and other records may be lost too"));
    }
    return absl::OkStatus();
  }

  absl::Status Add(const AuditRecord& record) {
    facts_.through = std::max(facts_.through, record.seq());
    const std::string& type = record.type();
    if (type == "run_start") Start(record);
    if (type == "request") Request(record);
    if (type == "response") Response(record);
    if (type == "mcp_call") ToolCall(record);
    if (type == "approval_use") changes_.UseApproval(record);
    if (type == "approval_end") changes_.EndApproval(record);
    if (type == "run_end") End(record);
    if (type != "evidence") return absl::OkStatus();
    if (facts_.findings.size() == kMaxReportClaims) {
      return absl::OutOfRangeError(
          absl::StrCat("the session has more than ", kMaxReportClaims,
                       " evidence entries, which is too many for a report; `sandyctl audit list "
                       "--session NAME` shows them all"));
    }
    facts_.findings.push_back({facts_.findings.size() + 1, facts_.runs.size() - 1, record,
                               Sha256Hex(TextOfEntry(record))});
    TraceData(facts_.findings.back());
    return absl::OkStatus();
  }

  // A session's runs take turns, so a file's time tells which of them wrote it.
  void TraceData(Finding& finding) {
    const std::string modified = finding.record.Text("dataModifiedAt");
    if (modified.empty()) return;
    const auto writer = std::ranges::find_if(facts_.runs, [&](const RunFacts& one) {
      return &one == &run() || modified <= one.ended_at;
    });
    if (IsWellBefore(modified, writer->started_at)) {
      finding.data_is_from_outside = true;
    } else if (&*writer != &run()) {
      finding.data_run = writer - facts_.runs.begin();
      // A finding now rests on that run, so its failure is a gap.
      const auto failure = std::ranges::find(facts_.failed_runs, writer->id.run(), &Gap::task);
      if (failure == facts_.failed_runs.end()) return;
      facts_.gaps.push_back(*failure);
      facts_.failed_runs.erase(failure);
    }
  }

  void Start(const AuditRecord& start) {
    run().started_at = start.at();
    if (start.Text("language") == "shell") run().script = "(command)";
    for (const char* key : {"cached", "script"}) {
      if (std::string name = start.Text(key); !name.empty()) run().script = std::move(name);
    }
    // The two fields came with the same release.
    if (start.Text("grantSha256").empty()) ++facts_.unmarked_runs;
  }

  void End(const AuditRecord& end) {
    has_ended_ = true;
    run().ended_at = end.at();
    run().inputs_sha256 = end.Text("inputsSha256");
    run().inputs_not_kept = end.Text("notKept");
    const std::string outcome = end.Text("outcome");
    if (outcome == "ok") return;
    const std::string detail = end.Text("detail");
    failure_ = GapOfRun(end.seq(), "run-failed",
                        absl::StrCat(absl::StrReplaceAll(outcome, {{"_", " "}}), ", exit code ",
                                     end.Number("exitCode"), detail.empty() ? "" : ": ", detail));
  }

  Gap GapOfRun(uint64_t seq, const char* reason, const std::string& detail) {
    return {.seq = seq,
            .task = run().id.run(),
            .target = {run().script},
            .reason = reason,
            .detail = Displayable(detail)};
  }

  void Request(const AuditRecord& request) {
    if (!request.Text("purpose").empty()) return;  // It is the gateway's own.
    if (request.Text("decision") == "allowed") {
      changes_.AddApproved(request);
      unanswered_.emplace(request.seq(), request);
      return;
    }
    tally_.Add(request, TargetOf(request), "refused", /*succeeded=*/false);
    AddGap(request, "call-refused", request.Text("reason"), "");
  }

  void Response(const AuditRecord& response) {
    const auto request = unanswered_.extract(response.Number("request"));
    if (request.empty()) return;
    tally_.AddReply(response.Text("notKept"));
    Conclude(request.mapped(), &response);
  }

  // `response` is null if there is none.
  void Conclude(const AuditRecord& request, const AuditRecord* response) {
    const Target target = TargetOf(request);
    const int64_t status = response != nullptr ? response->Number("status") : 0;
    const std::string code = response != nullptr ? response->Text("errorCode") : "";
    const std::string result =
        response != nullptr ? DescribeResponse(*response) : "no response is recorded";
    const bool is_accepted = status > 0 && status < 400 && code.empty();
    const bool succeeded =
        (is_accepted || IsAnswer(target.action, code)) && response->Text("error").empty();
    tally_.Add(request, target, result, succeeded);

    if (!request.Text("approval").empty()) return;  // Its approval's records say how it ended.
    // After a redirect, an error of the server's own or no answer, a write may have taken effect.
    const bool may_have_changed = IsChange(request) && status / 100 != 4;
    const bool is_applied = is_accepted && status < 300;
    if (may_have_changed) {
      changes_.AddGranted(
          request, is_applied ? Change::Outcome::kApplied : Change::Outcome::kUnknown, result);
    }
    if (may_have_changed ? is_applied : succeeded) {
      gaps_.Close(IdentityOf(request, target));
    } else if (!may_have_changed) {
      AddGap(request, "call-failed", result, code);
    }
  }

  void ToolCall(const AuditRecord& call) {
    const Target target = TargetOf(call);
    const bool succeeded = !call.List("resultHashes").empty();
    tally_.Add(call, target, succeeded ? "answered" : ReasonOfToolCall(call), succeeded);
    if (succeeded) tally_.AddReply(call.Text("notKept"));
    if (changes_.AddApproved(call)) return;
    facts_.called_tools |= call.Number("attempts") > 0;
    if (succeeded) {
      gaps_.Close(IdentityOf(call, target));
    } else {
      AddGap(call, ReasonOfToolCall(call), call.Text("error"), "");
    }
  }

  void AddGap(const AuditRecord& call, const std::string& reason, const std::string& detail,
              const std::string& code) {
    Gap gap = {.seq = call.seq(),
               .task = call.run(),
               .target = TargetOf(call),
               .reason = reason,
               .detail = Displayable(detail),
               .error_code = code};
    std::string request = IdentityOf(call, gap.target);
    if (const std::string approval = call.Text("approval"); !approval.empty()) {
      // The recorded reason says that the approval is pending, which may no longer be so.
      gap.reason = "call-refused";
      gap.detail = Displayable("it was not sent, as it needed approval " + approval);
      request = RequestOfApproval(approval);
    }
    // The action of a request to any other host has its path.
    const std::string family = call.Number("port") != 0 ? call.Text("host") : gap.target.action;
    gaps_.Add(std::move(gap), family, request);
  }

  evidence::Source& source_;
  Facts& facts_;
  ChangeList changes_;
  GapList gaps_;
  // Of the run that is being read.
  CallTally tally_;
  std::map<uint64_t, AuditRecord> unanswered_;
  std::optional<Gap> failure_;
  bool has_ended_ = false;
};

void AddTask(const AuditRecord& call, Facts& facts) {
  const std::vector<std::string> hashes = call.List("resultHashes");
  for (const std::string& hash : hashes) {
    facts.findings.push_back({facts.findings.size() + 1, 0, call, hash});
  }
  if (!hashes.empty()) return;
  facts.gaps.push_back({.seq = call.seq(),
                        .task = call.Text("task"),
                        .server = call.Text("server"),
                        .tool = call.Text("tool"),
                        .target = TargetOf(call),
                        .reason = ReasonOfToolCall(call),
                        .detail = Displayable(call.Text("error")),
                        .error_sha256 = call.Text("errorSha256")});
}

absl::Status ReadGather(evidence::Source& source, Facts& facts) {
  const auto& runs = source.contents().runs();
  if (runs.size() != 1 || runs[0].receipt_sha256().empty()) {
    return absl::DataLossError("the gather has no receipt, as it had not ended");
  }
  facts.runs.push_back({runs[0]});
  ChangeList changes(facts);
  std::map<int64_t, AuditRecord> calls;  // By the task's index.
  RETURN_IF_ERROR(source.ForEachRecord(runs[0], [&](const std::string&, const AuditRecord& record) {
    facts.through = std::max(facts.through, record.seq());
    if (record.type() == "session_start") facts.gather = record;
    if (record.type() == "approval_use") changes.UseApproval(record);
    if (record.type() == "approval_end") changes.EndApproval(record);
    if (record.type() == "mcp_call") {
      calls.emplace(record.Number("index"), record);
      if (!changes.AddApproved(record)) facts.called_tools |= record.Number("attempts") > 0;
    }
    return absl::OkStatus();
  }));
  changes.EndRun();
  if (!facts.gather || std::ssize(calls) != facts.gather->Number("tasks")) {
    return absl::DataLossError(
        "not all of the gather's tasks have a recorded end, so a report would hide the rest; run "
        "the request again");
  }
  if (const std::string error = facts.gather->Text("planError"); !error.empty()) {
    facts.gaps.push_back({facts.gather->seq(), "plan", "sandy", "derive-plan",
                          Target{"sandy/derive-plan"}, "call-failed", Displayable(error)});
  }
  for (const auto& [index, call] : calls) AddTask(call, facts);
  return absl::OkStatus();
}

}  // namespace

size_t Facts::CountWithdrawn() const {
  return std::ranges::count_if(findings,
                               [](const Finding& one) { return one.withdrawal.has_value(); });
}

size_t Facts::CountChanges() const {
  size_t count = changes.size();
  for (const auto& [action, more] : more_changes) count += more;
  return count;
}

absl::StatusOr<Facts> ReadFacts(evidence::Source& source) {
  Facts facts = {.session = source.contents().session(), .user = source.contents().user()};
  RETURN_IF_ERROR(source.contents().is_gather() ? ReadGather(source, facts)
                                                : SessionReader(source, facts).Read());
  return facts;
}

std::string TextOfEntry(const AuditRecord& entry) {
  const std::string summary = Displayable(entry.Text("summary"));
  return summary.empty() ? "(no summary)" : summary;
}

std::optional<CitedFile> FileOf(const Finding& finding) {
  const AuditRecord& entry = finding.record;
  if (entry.Text("dataSha256").empty()) return std::nullopt;
  return CitedFile{entry.Text("dataFile"), entry.Text("dataSha256"), entry.Number("dataBytes")};
}

}  // namespace sandy::report
