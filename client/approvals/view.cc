#include "client/approvals/view.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/approvals/request_view.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::approvals {
namespace {

using client::Json;
using v1::Approval;

constexpr size_t kMaxBriefLength = 130;

std::string TimeOf(int64_t ms) { return FormatTimestamp(absl::FromUnixMillis(ms)); }

// For a text whose cautions are given elsewhere, or that the requester did not choose.
std::string Escaped(absl::string_view bytes) {
  Cautions ignored;
  return Escape(bytes, ignored);
}

std::string StateText(const Approval& approval) {
  std::string text = StateName(approval.state());
  if (IsOpen(approval)) absl::StrAppend(&text, " until ", TimeOf(approval.expires_at_ms()));
  if (approval.state() == Approval::PENDING && approval.required() > 1) {
    absl::StrAppend(&text, ", with ", approval.votes_size(), " of ", approval.required(), " votes");
  }
  if (!approval.detail().empty()) absl::StrAppend(&text, ": ", Brief(approval.detail()));
  return text;
}

void AddBriefly(const Approval& approval, Page& page) {
  page.AddField("approval", absl::StrCat(approval.id(), ", ", StateText(approval)));
  page.AddField("action", Brief(approval.action()));
  page.AddField("resource", Brief(approval.resource()));
  page.AddField("target", Brief(approval.target()));
  page.AddField("WARNING", EarlierWarning(approval));
}

void AddHead(const Approval& approval, Page& page, Cautions& cautions) {
  page.AddField("WARNING", EarlierWarning(approval));
  page.AddField("state", StateText(approval));
  page.AddField("asked by", absl::StrCat(Escaped(approval.user()), " (uid ", approval.uid(),
                                         "), under the grant ", Escaped(approval.grant())));
  page.AddField("asked at", TimeOf(approval.asked_at_ms()));
  page.AddField("run", Escaped(approval.run()));
  if (approval.session() != approval.run()) page.AddField("session", Escaped(approval.session()));
  page.AddField("action", Escape(approval.action(), cautions));
  page.AddField("resource", Escape(approval.resource(), cautions));
  page.AddField("target", Escape(approval.target(), cautions));
  if (approval.sent_at_ms() != 0) {
    page.AddField("sent", absl::StrCat(TimeOf(approval.sent_at_ms()), ", by run ",
                                       Escaped(approval.sent_by_run())));
  }
}

void AddVotes(const Approval& approval, Page& page) {
  for (const Approval::Vote& vote : approval.votes()) {
    page.AddField("vote",
                  absl::StrCat(Escaped(vote.user()), vote.approves() ? " approved" : " denied",
                               " at ", TimeOf(vote.at_ms())));
    page.AddField("note", Escaped(vote.note()));
  }
}

// The entry's own fields, with the run that recorded it.
Json EvidenceJson(const std::string& record) {
  const Json line = client::ParseJson(record);
  Json entry = line.contains("data") && line["data"].is_object() ? line["data"] : Json::object();
  entry["run"] = client::StringMember(line, "run");
  return entry;
}

void AddReason(const Approval& approval, Page& page, Cautions& cautions) {
  if (approval.reason().empty()) {
    page.AddHeading("Reason: none was given");
  } else {
    page.AddHeading("Reason, in the requester's own words, which Sandy has not checked:");
    page.AddQuotedLines(approval.reason(), cautions);
  }
  for (const std::string& record : approval.evidence()) {
    const Json entry = EvidenceJson(record);
    const auto member = [&](const char* key) { return client::StringMember(entry, key); };
    page.AddHeading("Cited evidence, as the requester's code summarised it:");
    page.AddQuotedLines(member("summary"), cautions);
    page.AddField("entry", Escaped(absl::StrCat(member("id"), ", of run ", member("run"))));
    for (const Json& hypothesis : entry.value("hypotheses", Json::array())) {
      if (hypothesis.is_string())
        page.AddField("bears on", Escape(hypothesis.get<std::string>(), cautions));
    }
    page.AddField("data file", Escape(member("dataFile"), cautions));
  }
}

std::string WhyNoDiff(const v1::ApprovalDetail& detail) {
  if (!detail.diff_problem().empty()) return detail.diff_problem();
  return absl::StartsWith(detail.approval().target(), "cluster ")
             ? "no dry run has answered"
             : "only Kubernetes can make a dry run";
}

void AddDiff(const v1::ApprovalDetail& detail, Page& page, Cautions& cautions) {
  if (detail.diff().empty()) return page.AddField("No diff", Escape(WhyNoDiff(detail), cautions));
  page.AddHeading("Diff, from a dry run when it was asked for, with secrets masked:");
  page.AddQuotedLines(absl::StripSuffix(detail.diff(), "\n"), cautions);
}

// Returns a sentence for each caution.
std::vector<std::string> AddDetail(const v1::ApprovalDetail& detail, Page& page) {
  const Approval& approval = detail.approval();
  Cautions in_request;
  Cautions in_reason;
  Cautions in_diff;
  AddHead(approval, page, in_request);
  page.AddField(
      "votes", absl::StrCat(approval.votes_size(), ", and ", approval.required(), " must approve"));
  AddVotes(approval, page);
  page.AddHeading("");
  AddRequest(detail.request(), page, in_request);
  page.AddHeading("");
  AddReason(approval, page, in_reason);
  page.AddHeading("");
  AddDiff(detail, page, in_diff);

  std::vector<std::string> sentences;
  for (const auto& [part, cautions] : {std::pair{"the request", in_request},
                                       {"the reason or evidence", in_reason},
                                       {"the diff", in_diff}}) {
    for (const Caution caution : cautions)
      sentences.push_back(absl::StrCat(part, " has ", Describe(caution)));
  }
  return sentences;
}

}  // namespace

std::string ListText(const List& approvals) {
  const auto group_of = [](const Approval& each) { return std::pair(each.uid(), each.run()); };
  std::set<std::pair<uint32_t, std::string>> listed;
  Page page;
  for (const Approval& first : approvals) {
    if (!listed.insert(group_of(first)).second) continue;
    if (listed.size() > 1) page.AddHeading("");
    page.AddHeading("== Run " + Escaped(first.run()));
    page.AddField("asked by", Escaped(first.user()));
    for (const Approval& approval : approvals) {
      if (group_of(approval) != group_of(first)) continue;
      page.AddHeading("");
      AddBriefly(approval, page);
      AddVotes(approval, page);
    }
  }
  return page.text();
}

std::string DetailText(const std::vector<v1::ApprovalDetail>& details, const List& others) {
  Page page;
  Page summary;
  for (const v1::ApprovalDetail& detail : details) {
    const Approval& approval = detail.approval();
    page.AddHeading("== Approval " + approval.id());
    const std::vector<std::string> cautions = AddDetail(detail, page);
    page.AddHeading("");

    if (!summary.text().empty()) summary.AddHeading("");
    AddBriefly(approval, summary);
    summary.AddField("asked by", Escaped(approval.user()));
    summary.AddField("size", absl::StrCat(detail.request().size(), " bytes, all shown above"));
    for (const std::string& caution : cautions) summary.AddField("CAUTION", caution);
  }
  if (!others.empty()) {
    page.AddHeading("== Also asked for by the same run, and not shown in full");
    for (const Approval& other : others) {
      AddBriefly(other, page);
      page.AddHeading("");
    }
    summary.AddField("see also", absl::StrCat(others.size(), " more of the same run, with"));
    summary.AddHeading("  sandyctl approval show --run " + Escaped(others[0].run()));
  }
  return absl::StrCat(page.text(), "== Summary\n", summary.text());
}

Description DescribeInFull(const v1::ApprovalDetail& detail) {
  Page page;
  std::vector<std::string> cautions = AddDetail(detail, page);
  return {page.rows(), std::move(cautions)};
}

std::string Brief(absl::string_view bytes) {
  std::string escaped = Escaped(bytes);
  if (escaped.size() <= kMaxBriefLength) return escaped;
  size_t end = 0;
  while (end < kMaxBriefLength) end += FirstUnitLength(absl::string_view(escaped).substr(end));
  return absl::StrCat(escaped.substr(0, end), "\\{and more}");
}

std::string EarlierWarning(const Approval& approval) {
  if (!approval.has_earlier()) return "";
  const Approval::Earlier& earlier = approval.earlier();
  return absl::StrCat("THE SAME REQUEST ",
                      earlier.state() == Approval::APPLIED ? "WAS ALREADY APPLIED"
                                                           : "MAY ALREADY HAVE BEEN APPLIED",
                      ". It was sent at ", TimeOf(earlier.sent_at_ms()), ", under ", earlier.id(),
                      ".");
}

Json VotesJson(const Approval& approval) {
  Json votes = Json::array();
  for (const Approval::Vote& vote : approval.votes()) {
    Json& entry = votes.emplace_back(Json{{"user", vote.user()},
                                          {"uid", vote.uid()},
                                          {"decision", vote.approves() ? "approved" : "denied"},
                                          {"at", TimeOf(vote.at_ms())}});
    if (!vote.note().empty()) entry["note"] = vote.note();
  }
  return votes;
}

Json ToJson(const Approval& approval) {
  Json json = StepJson(approval);
  json.update({{"target", approval.target()},
               {"user", approval.user()},
               {"uid", approval.uid()},
               {"grant", approval.grant()},
               {"run", approval.run()},
               {"askedAt", TimeOf(approval.asked_at_ms())},
               {"expiresAt", TimeOf(approval.expires_at_ms())},
               {"required", approval.required()},
               {"votes", VotesJson(approval)}});
  if (!approval.session().empty()) json["session"] = approval.session();
  if (!approval.reason().empty()) json["reason"] = approval.reason();
  if (approval.sent_at_ms() != 0) {
    json.update({{"sentAt", TimeOf(approval.sent_at_ms())}, {"sentByRun", approval.sent_by_run()}});
  }
  return json;
}

Json ToJson(const v1::ApprovalDetail& detail) {
  Json json = ToJson(detail.approval());
  if (ToValidUtf8(detail.request()) == detail.request()) {
    json["request"] = detail.request();
  } else {
    json["requestBase64"] = absl::Base64Escape(detail.request());
  }
  for (const std::string& record : detail.approval().evidence()) {
    json["evidence"].push_back(EvidenceJson(record));
  }
  if (detail.diff().empty()) {
    json["diffProblem"] = WhyNoDiff(detail);
  } else {
    json["diff"] = detail.diff();
  }
  json["cautions"] = DescribeInFull(detail).cautions;
  return json;
}

}  // namespace sandy::approvals
