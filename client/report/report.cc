#include "client/report/report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/shape_masking.h"
#include "client/evidence/host_source.h"
#include "client/report/summary.h"
#include "client/report/wording.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

using client::Json;

void SetIfPresent(Json& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}

Json CallSource(const Claim& claim) {
  const Source source = claim.source();
  return {{"task", source.task},          {"server", source.server}, {"tool", source.tool},
          {"argsHash", source.args_hash}, {"at", source.at},         {"seq", source.seq}};
}

Json EntrySource(const Finding& finding, const Facts& facts, const Notebook& notebook) {
  const AuditRecord& entry = finding.record;
  const RunFacts& run = facts.runs[finding.run];
  Json source = {{"run", entry.run()},
                 {"script", run.script},
                 {"scriptSha256", entry.script_sha256()},
                 {"hypotheses", entry.List("hypotheses")},
                 {"calls", Json::array()},
                 {"at", entry.at()},
                 {"seq", entry.seq()}};
  if (finding.data_run) source["dataRun"] = facts.runs[*finding.data_run].id.run();
  for (const auto& [action, count] : run.calls.actions) {
    source["calls"].push_back({{"action", action}, {"count", count}});
  }
  for (const char* key : {"id", "dataFile", "dataSha256"})
    SetIfPresent(source, key, entry.Text(key));
  if (notebook.changed.contains(finding.ref)) source["dataChanged"] = true;
  SetIfPresent(source, "caveat", Flatten(CaveatOf(finding, facts)));
  return source;
}

Json TargetJson(const std::string& run, const Target& target) {
  Json json = {{"run", run}, {"action", target.action}};
  SetIfPresent(json, "resource", target.resource);
  SetIfPresent(json, "place", target.place);
  return json;
}

absl::Status Mismatch(const std::string& task, uint64_t seq) {
  return absl::DataLossError(
      absl::StrCat("the result of task ", Quote(task), " is not what audit record ", seq, " says"));
}

}  // namespace

absl::StatusOr<Snapshot> Snapshot::Take(const client::Daemon& daemon, const std::string& session) {
  v1::ListReceiptsRequest request;
  request.set_session(ToValidUtf8(session));
  ASSIGN_OR_RETURN(const std::shared_ptr<evidence::HostSource> source,
                   evidence::HostSource::Open(daemon, request));
  return Snapshot{source, source->contents_version()};
}

Source Claim::source() const {
  const AuditRecord& record = finding_.record;
  return {record.Text("task"),     record.Text("server"), record.Text("tool"),
          record.Text("argsHash"), record.at(),           record.seq()};
}

absl::StatusOr<Report> Report::OfGather(Snapshot snapshot,
                                        const std::vector<v1::GatherResult>& results, Prose prose) {
  ASSIGN_OR_RETURN(Facts facts, ReadFacts(*snapshot.source));
  Report report(std::move(snapshot), std::move(facts), std::move(prose));
  Texts& texts = report.texts_;
  for (const v1::GatherResult& result : results) {
    for (const std::string& text : result.texts()) texts[Sha256Hex(text)] = text;
    // A failure's detail is Sandy's message, and then the server's.
    ASSIGN_OR_RETURN(const AuditRecord call, AuditRecord::Parse(result.record()));
    const View words = absl::StripPrefix(result.detail(), call.Text("error") + ": ");
    texts[Sha256Hex(words)] = std::string(words);
  }
  for (const Finding& finding : report.facts_.findings) {
    if (!texts.contains(finding.sha256))
      return Mismatch(finding.record.Text("task"), finding.record.seq());
    report.claims_.emplace_back(finding, texts[finding.sha256]);
  }
  for (Gap& gap : report.gaps_) {
    if (gap.error_sha256.empty()) continue;
    if (!texts.contains(gap.error_sha256)) return Mismatch(gap.task, gap.seq);
    absl::StrAppend(&gap.detail, ": ", texts[gap.error_sha256]);
  }
  return report;
}

absl::StatusOr<Report> Report::OfSession(Snapshot snapshot, const SessionFiles& files,
                                         Prose prose) {
  ASSIGN_OR_RETURN(Facts facts, ReadFacts(*snapshot.source));
  Report report(std::move(snapshot), std::move(facts), std::move(prose));
  report.notebook_ = files.CompareWith(report.facts_);
  report.read_data_ = files.DataReader();
  for (const Finding& finding : report.facts_.findings) {
    if (!finding.withdrawal) report.claims_.emplace_back(finding, TextOfEntry(finding.record));
  }
  return report;
}

std::vector<std::string> Report::notes() const {
  std::vector<std::string> notes;
  notes.reserve(notebook_.notes.size());
  for (const Line& note : notebook_.notes) notes.push_back(Flatten(note));
  return notes;
}

Json Report::ClaimsJson() const {
  Json list = Json::array();
  for (const Claim& claim : claims_) {
    list.push_back({{"ref", claim.ref()},
                    {"text", claim.text()},
                    {"source", facts_.gather ? CallSource(claim)
                                             : EntrySource(claim.finding(), facts_, notebook_)}});
  }
  return list;
}

Json Report::GapsJson() const {
  Json list = Json::array();
  for (const Gap& gap : gaps_) {
    Json json = {{"task", gap.task}, {"server", gap.server}, {"tool", gap.tool}};
    if (!facts_.gather) {
      json = TargetJson(gap.task, gap.target);
      json["count"] = gap.count;
      SetIfPresent(json, "errorCode", gap.error_code);
      if (gap.is_exploratory) json["exploratory"] = true;
    }
    json["reason"] = gap.reason;
    json["detail"] = gap.detail;
    json["seq"] = gap.seq;
    list.push_back(std::move(json));
  }
  return list;
}

Json Report::ChangesJson() const {
  Json list = Json::array();
  for (const Change& change : facts_.changes) {
    Json& json = list.emplace_back(TargetJson(facts_.runs[change.run].id.run(), change.target));
    const char* const unless_applied =
        change.outcome == Change::Outcome::kFailed ? "failed" : "unknown";
    json["outcome"] = change.outcome == Change::Outcome::kApplied ? "applied" : unless_applied;
    json["detail"] = change.detail;
    json["at"] = change.at;
    json["seq"] = change.seq;
    if (!change.approval) continue;
    json["approval"] = change.approval->Text("id");
    json["approvedBy"] = change.approval->List("approvedBy");
  }
  return list;
}

Json Report::WithdrawnJson() const {
  Json list = Json::array();
  for (const Finding& finding : facts_.findings) {
    if (!finding.withdrawal) continue;
    list.push_back({{"ref", finding.ref},
                    {"text", TextOfEntry(finding.record)},
                    {"reason", finding.withdrawal->reason()},
                    {"at", finding.withdrawal->at()}});
  }
  return list;
}

std::string Report::Title() const {
  const std::string goal = facts_.gather ? facts_.gather->Text("goal") : "";
  for (const std::string& title :
       {client::MaskShapes(prose_.title), goal, notebook_.investigation}) {
    if (std::string shown = Displayable(title); !shown.empty()) return shown;
  }
  return "Session " + facts_.session;
}

absl::StatusOr<std::string> Report::Render(Format format, const std::string& id,
                                           const std::string& generated_at) const {
  const Markup& markup = Markup::Of(format);
  const auto listed = [&markup](const std::vector<Line>& lines) {
    return lines.empty() ? "" : markup.Content({Bullets{lines}});
  };
  const std::string summary = client::MaskShapes(prose_.summary);
  const Authored authored = {
      .title = Title(),
      .generated_at = generated_at,
      .summary = Displayable(summary).empty()
                     ? ""
                     : RenderSummary(summary, facts_.findings.size(), format),
      .hypotheses = listed(ListHypotheses(notebook_, facts_)),
      .notes = listed(notebook_.notes)};
  ASSIGN_OR_RETURN(
      const std::vector<Part> parts,
      ComposePage({facts_, *snapshot_.source, read_data_, texts_}, authored, id, format));
  std::string text;
  for (const Part& part : parts) text += part.text;
  return text;
}

}  // namespace sandy::report
