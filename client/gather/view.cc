#include "client/gather/view.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gather {
namespace {

using client::Json;
using Kind = Progress::Kind;

// The first line of `text`, shortened. The report's gap has the full text.
std::string FirstLine(absl::string_view text) {
  constexpr size_t kMaxBytes = 300;
  const absl::string_view shown = Utf8Prefix(text.substr(0, text.find('\n')), kMaxBytes);
  return absl::StrCat(Printable(shown), shown.size() < text.size() ? " …" : "");
}

std::string ReportLines(const absl::StatusOr<report::Published>& published) {
  if (!published.ok()) {
    return absl::StrCat("  report: NOT WRITTEN — ", IndentUntrusted(published.status().message()),
                        "\n");
  }
  return absl::StrCat(published->notice.empty()
                          ? ""
                          : absl::StrCat("  note: ", IndentUntrusted(published->notice), "\n"),
                      "  report: ", Printable(published->path), "\n");
}

}  // namespace

std::string IndentUntrusted(absl::string_view text) {
  return absl::StrReplaceAll(Displayable(text), {{"\n", "\n        | "}});
}

std::string ToText(const Progress& progress) {
  const Task& task = progress.task;
  switch (progress.kind) {
    case Kind::kStarted:
      return absl::StrCat("→ ", task.id, ": ", task.server, "/", task.tool);
    case Kind::kSucceeded:
      return absl::StrCat("✓ ", task.id, " (", progress.duration_ms, "ms)");
    case Kind::kFailed:
      return absl::StrCat("✗ ", task.id, ": ", FirstLine(progress.text));
    case Kind::kDone:
      return absl::StrCat("• done: ", progress.claims, " claim(s), ", progress.gaps, " gap(s)");
    case Kind::kInstalling:
      break;
  }
  return "• " + FirstLine(progress.text);
}

Json ToJson(const Progress& progress) {
  const Task& task = progress.task;
  switch (progress.kind) {
    case Kind::kStarted:
      return {{"type", "task-started"},
              {"task", task.id},
              {"server", task.server},
              {"tool", task.tool}};
    case Kind::kSucceeded:
      return {{"type", "task-succeeded"}, {"task", task.id}, {"durationMs", progress.duration_ms}};
    case Kind::kFailed:
      return {{"type", "task-failed"}, {"task", task.id}, {"error", FirstLine(progress.text)}};
    case Kind::kDone:
      return {{"type", "done"}, {"claims", progress.claims}, {"gaps", progress.gaps}};
    case Kind::kInstalling:
      break;
  }
  return {{"type", "installing"}, {"message", FirstLine(progress.text)}};
}

std::string ToText(const Gathered& gathered) {
  constexpr absl::string_view kNone = "    (none)\n";
  const report::Report& made = gathered.report;
  std::string text =
      absl::StrCat("  claims (", made.claims().size(), "):\n", made.claims().empty() ? kNone : "");
  for (const report::Claim& claim : made.claims()) {
    const report::Source source = claim.source();
    absl::StrAppend(
        &text, "    ", claim.ref(), ". ", IndentUntrusted(claim.text()), "  ",
        Printable(absl::StrCat("[task=", source.task, ", ", source.server, "/", source.tool, "]")),
        "\n");
  }
  absl::StrAppend(&text, "  gaps (", made.gaps().size(), "):\n", made.gaps().empty() ? kNone : "");
  for (const report::Gap& gap : made.gaps()) {
    absl::StrAppend(
        &text, "    − ",
        Printable(absl::StrCat(gap.task, " (", gap.server, "/", gap.tool, "): ", gap.reason)),
        " — ", IndentUntrusted(gap.detail), "\n");
  }
  if (const std::string masked = gathered.masked.ToText(); !masked.empty()) {
    absl::StrAppend(&text, "  ", masked, "\n");
  }
  if (gathered.published) text += ReportLines(*gathered.published);
  return text;
}

Json ToJson(const Gathered& gathered) {
  Json json = {{"goal", gathered.goal},
               {"session", gathered.report.session()},
               {"claims", gathered.report.ClaimsJson()},
               {"gaps", gathered.report.GapsJson()}};
  approvals::AddToResult(gathered.approvals, json);
  gathered.masked.AddTo(json);
  if (!gathered.published) return json;
  const absl::StatusOr<report::Published>& published = *gathered.published;
  if (!published.ok()) {
    json["reportError"] = Message(published.status());
    return json;
  }
  json["reportId"] = published->id;
  json["reportPath"] = published->path;
  if (!published->notice.empty()) json["reportNotice"] = published->notice;
  json["reportContent"] = published->content;
  return json;
}

Json TranscriptJson(const Gathered& gathered) {
  Json events = Json::array();
  for (const std::string& line : gathered.transcript) events.push_back(client::ParseJson(line));
  return {{"capturedAt", FormatTimestamp(absl::Now())},
          {"count", gathered.transcript.size()},
          {"events", std::move(events)}};
}

}  // namespace sandy::gather
