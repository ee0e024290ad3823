#include "client/report/wording.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "lib/evidence/not_kept.h"

namespace sandy::report {
namespace {

constexpr size_t kMaxNamesInHeading = 3;

void AddNames(const std::vector<std::string>& names, View separator, Line& line) {
  const size_t shown = std::min(names.size(), kMaxNamesInHeading);
  for (size_t i = 0; i < shown; ++i) Append(line, {Words(i == 0 ? "" : separator), Text(names[i])});
  if (shown < names.size())
    line.push_back(Words(absl::StrCat(" and ", names.size() - shown, " more")));
}

Line TargetLine(const Target& target) {
  Line line = {Code(target.action)};
  if (!target.resource.empty()) Append(line, {Words(" on "), Code(target.resource)});
  if (!target.place.empty()) Append(line, {Words(" in "), Text(target.place)});
  return line;
}

// "2030-01-02T03:04:05.678Z" becomes "2030-01-02 03:04:05 UTC".
Span When(View timestamp) {
  return Text(absl::StrReplaceAll(timestamp.substr(0, timestamp.find('.')), {{"T", " "}}) + " UTC");
}

View NameOfOutcome(Change::Outcome outcome) {
  if (outcome == Change::Outcome::kApplied) return "applied";
  return outcome == Change::Outcome::kFailed ? "failed" : "outcome unknown";
}

}  // namespace

Line OverviewOf(const Facts& facts) {
  const size_t withdrawn = facts.CountWithdrawn();
  const size_t changes = facts.CountChanges();
  return {Words(Counted(facts.findings.size() - withdrawn, "finding")),
          Words(withdrawn > 0 ? absl::StrCat(" (and ", withdrawn, " withdrawn), ") : ", "),
          changes > 0 ? Strong(Counted(changes, "change")) : Words("no changes"),
          Words(absl::StrCat(
              " and ", facts.gaps.empty() ? "no gaps" : Counted(facts.gaps.size(), "gap"), "."))};
}

Line HeadingOf(const RunFacts& run) {
  const RunCalls& calls = run.calls;
  if (calls.actions.empty()) return {Code(run.script), Words(", which fetched nothing")};
  Line line;
  AddNames(calls.services, ", ", line);
  if (!calls.places.empty()) line.push_back(Words(line.empty() ? "In " : " in "));
  AddNames(calls.places, "; ", line);
  if (line.empty()) return {Code(run.script)};
  // A snippet or a command has no name of its own.
  if (run.script[0] != '(') Append(line, {Words(" ("), Code(run.script), Words(")")});
  return line;
}

Line FootnoteOf(const Finding& finding, const Facts& facts) {
  const AuditRecord& record = finding.record;
  if (facts.gather) {
    return {Words("source: "), Code(absl::StrCat(record.Text("server"), "/", record.Text("tool")))};
  }
  Line line = {Words("source: "), Code(facts.runs[finding.run].script), Words(" in run "),
               Code(record.run())};
  if (const std::string file = record.Text("dataFile"); !file.empty()) {
    Append(line, {Words(", with data in "), Code(file)});
  }
  const char* lead = ", on ";
  for (const std::string& id : record.List("hypotheses")) {
    if (!id.empty()) Append(line, {Words(std::exchange(lead, ", ")), Code(id)});
  }
  return line;
}

Line WithdrawalOf(const Finding& finding) {
  return {Strong("Withdrawn"), Words(" at "), When(finding.withdrawal->at()),
          Words(". The reason, in the author's words: "), Text(finding.withdrawal->reason())};
}

Line DataOriginOf(const Finding& finding, const Facts& facts) {
  if (finding.data_is_from_outside) {
    return {Strong("Data from outside."),
            Words(" Its file was last changed while no run of this session was under way.")};
  }
  if (!finding.data_run) return {};
  const RunFacts& writer = facts.runs[*finding.data_run];
  return {Words("Its data file was written earlier, by "), Code(writer.script), Words(" in run "),
          Code(writer.id.run()), Words(". That run's code and calls are shown first.")};
}

Line CaveatOf(const Finding& finding, const Facts& facts) {
  const RunCalls& calls = facts.runs[finding.data_run.value_or(finding.run)].calls;
  if (facts.gather || finding.record.seq() > calls.first_success) return {};
  if (calls.actions.empty()) {
    return {Strong("No successful call."),
            Words(" This run fetched nothing, so the finding rests on its code and files alone.")};
  }
  return {Strong("Recorded before any successful call."),
          Words(" The run had fetched nothing when it recorded this finding.")};
}

std::string WhyNotKept(const std::string& word) {
  if (word == evidence::kSwitchedOff) return "the grant switches recording off";
  if (word == evidence::kOverQuota) return "the user's quota was full";
  if (word == evidence::kDiskFull) return "the host could not store it";
  if (word == evidence::kTooLarge) return "it was over the size limit";
  if (word == evidence::kUnmasked) return "it might have held a secret";
  return "Sandy did not keep it";
}

Line DigestOnlyLine(const Finding& finding, const Facts& facts) {
  std::map<std::string, size_t> counts =
      facts.runs[finding.data_run.value_or(finding.run)].calls.digest_only;
  if (const std::string word = finding.record.Text("notKept"); !word.empty()) counts[word] = 1;
  Line line;
  for (const auto& [word, count] : counts) {
    if (line.empty()) line.push_back(Strong("Not fully recorded."));
    line.push_back(
        Words(absl::StrCat(" Only the digest of ", count, count == 1 ? " reply" : " replies",
                           " was kept: ", WhyNotKept(word), ".")));
  }
  return line;
}

std::vector<Line> LinesOf(const Change& change, size_t number, const Facts& facts) {
  Line what = {Strong(absl::StrCat("Change ", number, ", ", NameOfOutcome(change.outcome), ":")),
               Words(" ")};
  Append(what, TargetLine(change.target));
  if (!change.server.empty()) Append(what, {Words(" ("), Code(change.server), Words(")")});
  Line ending = {Words("Sent at "), When(change.at)};
  if (!facts.gather) {
    const RunFacts& run = facts.runs[change.run];
    Append(ending, {Words(" by "), Code(run.script), Words(" in run "), Code(run.id.run())});
  }
  Append(ending, {Words(". Result: "), Text(change.detail), Words(".")});
  Line who = {Words("Asked for by "), Text(facts.user)};
  if (!change.approval) {
    who.push_back(Words(". The grant allowed it without an approval."));
    return {what, ending, who};
  }
  const AuditRecord& use = *change.approval;
  Append(who,
         {Words(" at "), When(use.Text("askedAt")), Words(". Approved by "),
          Text(absl::StrJoin(use.List("approvedBy"), " and ")), Words(" at "),
          When(use.Text("approvedAt")), Words(", as approval "), Code(use.Text("id")), Words(".")});
  if (use.Text("reason").empty()) return {what, ending, who};
  return {what,
          ending,
          who,
          {Words("The reason, in the requester's words: "), Text(use.Text("reason"))}};
}

Line LineOf(const Gap& gap, const Facts& facts, View server_words) {
  Line line = TargetLine(gap.target);
  if (facts.gather) Append(line, {Words(" (task "), Code(gap.task), Words(")")});
  Append(line, {Words(" — "), Strong(absl::StrReplaceAll(gap.reason, {{"-", " "}})), Words(": "),
                Text(gap.detail.substr(0, gap.detail.find('\n')))});
  if (!server_words.empty()) Append(line, {Words(": "), Code(server_words)});
  if (gap.seq == 0) {
    Append(line, {Words(" (run "), Code(gap.task), Words(")")});
  } else {
    const std::string times = gap.count > 1 ? absl::StrCat(gap.count, " times, first at ") : "";
    line.push_back(Words(absl::StrCat(" (", times, "audit seq ", gap.seq, ")")));
  }
  if (gap.change != 0) {
    line.push_back(Words(absl::StrCat(". See change ", gap.change, ", which did send this action (",
                                      NameOfOutcome(facts.changes[gap.change - 1].outcome), ").")));
  }
  return line;
}

}  // namespace sandy::report
