#include <algorithm>
#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/process.h"
#include "client/replay/replay.h"
#include "lib/base/text.h"
#include "sandyctl/bundle_view.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;
using replay::ClaimResult;

// Long enough to end the run and to remove its session.
constexpr absl::Duration kReplayCleanupTime = absl::Seconds(30);
constexpr size_t kShownClaimBytes = 2000;

struct ReportReplayFlags {
  std::string file;
  std::string key;
};

struct StatusWords {
  const char* json;
  const char* text;
};

StatusWords WordsFor(ClaimResult::Status status) {
  switch (status) {
    case ClaimResult::Status::kReproduced:
      return {"reproduced", "reproduced"};
    case ClaimResult::Status::kDiffers:
      return {"differs", "differs"};
    case ClaimResult::Status::kWithdrawn:
      return {"withdrawn", "withdrawn"};
    case ClaimResult::Status::kCannotReplay:
      break;
  }
  return {"cannot-replay", "cannot be replayed"};
}

Json ReplayedClaimToJson(const ClaimResult& result) {
  Json json = {{"id", result.claim.id},
               {"text", result.claim.text},
               {"status", WordsFor(result.status).json},
               {"details", result.details},
               {"run", result.run},
               {"source", result.source}};
  if (!result.claim.data_file.empty()) json["dataFile"] = result.claim.data_file;
  using enum ClaimResult::WithoutReplies;
  if (result.without_replies != kNothing) {
    json["withoutReplies"] = result.without_replies == kAll ? "same" : "same-text";
  }
  return json;
}

Json ReplayToJson(const bundle::Bundle& bundle, const replay::Outcome& outcome) {
  Json json = {{"ok", outcome.AllReproduced()},
               {"reportId", bundle.receipt().id()},
               {"session", bundle.contents().session()},
               {"runs", outcome.runs},
               {"requests",
                {{"matched", outcome.matched},
                 {"matchedLoosely", outcome.matched_loosely},
                 {"unanswered", outcome.unanswered}}},
               {"claims", Json::array()}};
  for (const ClaimResult& result : outcome.claims)
    json["claims"].push_back(ReplayedClaimToJson(result));
  return json;
}

// A claim's own text is quoted, so that it cannot pass for a line of Sandy's.
std::string ReplayedClaimToText(const ClaimResult& result) {
  const absl::string_view shown = Utf8Prefix(result.claim.text, kShownClaimBytes);
  std::string text = absl::StrCat(
      WordsFor(result.status).text, "  ", Printable(result.source + "  " + result.claim.id), "\n",
      FormatLines(absl::StrCat(shown, shown.size() < result.claim.text.size() ? "…" : ""), "  > "));
  for (const std::string& detail : result.details)
    absl::StrAppend(&text, "  ", Printable(detail), "\n");
  if (result.without_replies == ClaimResult::WithoutReplies::kAll) {
    text +=
        "  ! It also appears with the replies withheld, so it rests on nothing that was fetched.\n";
  } else if (result.without_replies == ClaimResult::WithoutReplies::kText) {
    text +=
        "  ! Its text also appears with the replies withheld. Only its data file rests on them.\n";
  }
  return text + "\n";
}

std::string ReplayToText(const replay::Outcome& outcome) {
  using enum ClaimResult::Status;
  std::string text;
  for (const ClaimResult& result : outcome.claims) text += ReplayedClaimToText(result);
  const size_t counted = outcome.claims.size() - outcome.Count(kWithdrawn);
  std::string claims = absl::StrCat(outcome.Count(kReproduced), " of ", counted, " reproduced");
  const auto add = [&claims](size_t count, const char* words) {
    if (count > 0) absl::StrAppend(&claims, ", ", count, " ", words);
  };
  add(outcome.Count(kDiffers), "different");
  add(outcome.Count(kCannotReplay), "not replayed");
  add(outcome.Count(kWithdrawn), "more withdrawn");
  add(std::ranges::count(outcome.claims, ClaimResult::WithoutReplies::kAll,
                         &ClaimResult::without_replies),
      "resting on nothing fetched");
  std::vector<Row> rows = {{"claims:", claims}};
  if (outcome.runs > 0) {
    rows.push_back(
        {"requests:", absl::StrCat(outcome.matched, " matched exactly, ", outcome.matched_loosely,
                                   " loosely, ", outcome.unanswered, " unanswered")});
  }
  const char* const word = counted == 0              ? "NO CLAIMS"
                           : outcome.AllReproduced() ? "REPRODUCED"
                                                     : "NOT REPRODUCED";
  return absl::StrCat(text, FormatTable(std::move(rows)), "RESULT: ", word, "\n");
}

absl::StatusOr<int> ReplayBundle(const Context& context, const ReportReplayFlags& flags) {
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(kReplayCleanupTime));
  if (!bundle::LooksLikeBundle(flags.file)) {
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(flags.file), " is not an exported bundle; make one with `sandyctl report export ",
        "REPORT -o report.zip` on the host that wrote the report"));
  }
  ASSIGN_OR_RETURN(const TrustedKeys trusted, ChooseKeys(context, flags.key));
  ASSIGN_OR_RETURN(const bundle::VerifiedBundle opened,
                   bundle::OpenAndVerify(flags.file, trusted.keys));
  if (!opened.bundle) {
    Note("error: nothing was run, since the bundle is not known to be genuine");
    return context.json ? FinishJson(BundleVerdictToJson(opened.verdict, trusted), 1)
                        : Finish(BundleVerdictToText(opened.verdict, trusted), 1);
  }
  const replay::Options options = {
      .on_progress = [](const std::string& line) { Note("[sandy] replaying " + Printable(line)); },
      .cancel = interrupts->token()};
  ASSIGN_OR_RETURN(const replay::Outcome outcome,
                   replay::Replay(context.daemon, *opened.bundle, options));
  const int code = outcome.AllReproduced() ? 0 : 1;
  return context.json ? FinishJson(ReplayToJson(*opened.bundle, outcome), code)
                      : Finish(ReplayToText(outcome), code);
}

}  // namespace

void AddReportReplayCommand(Command& report) {
  const auto flags = std::make_shared<ReportReplayFlags>();
  report.Add("replay", "Run a bundle's code against its recording; exits 0 if all is reproduced")
      .RequiredText("file", "FILE", flags->file, "An exported zip")
      .Text("--key", "KEYFILE", flags->key,
            "What `sandyctl key show` prints on its host (default: this host's keys)")
      .Does(WithFlags(flags, ReplayBundle));
}

}  // namespace sandy::ctl
