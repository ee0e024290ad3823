#include "client/report/report.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/shape_masking.h"
#include "client/report/expected_report.h"
#include "client/report/notebook.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::report {
namespace {

using client::Json;

Json CallSource(const Claim& claim) {
  const Source source = claim.source();
  return {{"task", source.task},          {"server", source.server}, {"tool", source.tool},
          {"argsHash", source.args_hash}, {"at", source.at},         {"seq", source.seq}};
}

Json EntrySource(const Citation& citation, const Notebook& notebook) {
  const AuditRecord& entry = citation.record;
  Json source = {{"run", entry.run()},
                 {"script", citation.script},
                 {"scriptSha256", entry.script_sha256()},
                 {"hypotheses", entry.List("hypotheses")},
                 {"calls", Json::array()},
                 {"at", entry.at()},
                 {"seq", entry.seq()}};
  for (const auto& [action, count] : citation.calls) {
    source["calls"].push_back({{"action", action}, {"count", count}});
  }
  for (const char* key : {"dataFile", "dataSha256"}) {
    if (const std::string value = entry.Text(key); !value.empty()) source[key] = value;
  }
  if (notebook.changed.contains(entry.seq())) source["dataChanged"] = true;
  if (!citation.caveat.empty()) source["caveat"] = Flatten(citation.caveat);
  return source;
}

absl::Status Mismatch(const AuditRecord& record) {
  return absl::DataLossError(absl::StrCat("the result of task ", Quote(record.Text("task")),
                                          " is not what audit record ", record.seq(), " says"));
}

}  // namespace

Report::Report(ExpectedReport expected, Notebook notebook, Prose prose)
    : expected_(std::make_shared<const ExpectedReport>(std::move(expected))),
      notebook_(std::make_shared<const Notebook>(std::move(notebook))),
      prose_(std::move(prose)),
      gaps_(expected_->gaps) {
  prose_.title = client::MaskShapes(prose_.title);
  prose_.summary = client::MaskShapes(prose_.summary);
}

absl::StatusOr<Report> Report::OfGather(const std::string& start,
                                        const std::vector<v1::GatherResult>& results, Prose prose) {
  ASSIGN_OR_RETURN(AuditRecord opening, AuditRecord::Parse(start));
  std::vector<AuditRecord> records = {std::move(opening)};
  std::map<uint64_t, const v1::GatherResult*> by_seq;
  for (const v1::GatherResult& result : results) {
    ASSIGN_OR_RETURN(const AuditRecord record, AuditRecord::Parse(result.record()));
    if (!std::ranges::equal(result.texts(), record.List("resultHashes"), {},
                            [](const std::string& text) { return Sha256Hex(text); })) {
      return Mismatch(record);
    }
    by_seq[record.seq()] = &result;
    records.push_back(record);
  }
  ASSIGN_OR_RETURN(ExpectedReport expected, ExpectedGatherReport(records));
  Report report(std::move(expected), {}, std::move(prose));

  std::map<uint64_t, int> blocks_taken;
  for (const Citation& citation : report.expected_->citations) {
    const uint64_t seq = citation.record.seq();
    if (!by_seq.contains(seq)) return Mismatch(citation.record);
    ASSIGN_OR_RETURN(Claim claim, Claim::Of(report.claims_.size() + 1, citation.record,
                                            by_seq[seq]->texts(blocks_taken[seq]++)));
    report.claims_.push_back(std::move(claim));
  }
  for (Gap& gap : report.gaps_) {
    if (!by_seq.contains(gap.record.seq())) continue;  // A planning error has no result.
    std::string detail = Displayable(by_seq[gap.record.seq()]->detail());
    if (!IsDetailOf(gap, detail)) return Mismatch(gap.record);
    gap.detail = std::move(detail);
  }
  return report;
}

absl::StatusOr<Report> Report::OfSession(const std::vector<AuditRecord>& records,
                                         const SessionFiles& files, Prose prose) {
  ASSIGN_OR_RETURN(ExpectedReport expected, ExpectedSessionReport(records));
  Notebook notebook = files.CompareWith(expected);
  Report report(std::move(expected), std::move(notebook), std::move(prose));
  for (const Citation& citation : report.expected_->citations) {
    ASSIGN_OR_RETURN(Claim claim, Claim::Of(report.claims_.size() + 1, citation.record,
                                            SummaryOf(citation.record)));
    report.claims_.push_back(std::move(claim));
  }
  return report;
}

const std::string& Report::session() const { return expected_->session; }

std::vector<std::string> Report::notes() const {
  std::vector<std::string> notes;
  notes.reserve(notebook_->notes.size());
  for (const Line& note : notebook_->notes) notes.push_back(Flatten(note));
  return notes;
}

Json Report::ClaimsJson() const {
  Json list = Json::array();
  for (const Claim& claim : claims_) {
    list.push_back(
        {{"ref", claim.ref()},
         {"text", claim.text()},
         {"source", expected_->kind == ExpectedReport::Kind::kGather
                        ? CallSource(claim)
                        : EntrySource(expected_->citations[claim.ref() - 1], *notebook_)}});
  }
  return list;
}

Json Report::GapsJson() const {
  Json list = Json::array();
  for (const Gap& gap : gaps_) {
    Json json = {{"task", gap.task}, {"server", gap.server}, {"tool", gap.tool}};
    if (expected_->kind == ExpectedReport::Kind::kSession) {
      json = {{"run", gap.task}, {"action", gap.Action()}, {"count", gap.count}};
    }
    json["reason"] = gap.reason;
    json["detail"] = gap.detail;
    json["seq"] = gap.record.seq();
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace sandy::report
