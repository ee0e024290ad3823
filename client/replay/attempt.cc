#include "client/replay/attempt.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "client/replay/upload.h"
#include "client/workspace/output_folder.h"
#include "lib/base/known_tools.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::replay {
namespace {

constexpr size_t kErrorOutputBytes = 64 * kKiB;
constexpr size_t kShownLineBytes = 200;

bool Mentions(const v1::StartRunRequest& request, const std::string& word) {
  const auto has_word = [&word](absl::string_view code) {
    const auto words = absl::StrSplit(code, absl::ByAnyChar(" \t\n|;&(`\"'"));
    return std::find(words.begin(), words.end(), word) != words.end();
  };
  return has_word(request.snippet().code()) ||
         std::any_of(request.files().begin(), request.files().end(),
                     [&](const v1::SourceFile& file) {
                       return file.path() == request.script() && has_word(file.content());
                     });
}

// What is known before the run to differ from the recorded one.
std::string KnownObstacle(const Stage& stage, const RecordedRun& run,
                          const v1::ReplayStart& start) {
  for (const v1::HostTool& tool : stage.access.tools()) {
    if (tool.path().empty() && std::ranges::count(run.tools, tool.name()) > 0 &&
        Mentions(start.run(), tool.name())) {
      return absl::StrCat("this host has no ", tool.name(), "; ", HowToInstall(tool.name()));
    }
  }
  if (!run.raw_connection.empty()) return "a raw connection is not recorded: " + run.raw_connection;
  const v1::RunInputs& inputs = start.inputs();
  for (const v1::RunInputs::File& file : inputs.files()) {
    if (file.masked()) return "a secret was masked in its code, so that is not the code that ran";
  }
  return inputs.args_masked() ? "a secret was masked in its arguments" : "";
}

// The line in which bash or Python says that something is not installed.
std::string MissingProgram(absl::string_view errors) {
  for (const absl::string_view line : absl::StrSplit(errors, '\n')) {
    if (absl::EndsWith(line, ": command not found") ||
        absl::StartsWith(line, "ModuleNotFoundError")) {
      return absl::StrCat("this host lacks a tool: ", Utf8Prefix(line, kShownLineBytes));
    }
  }
  return "";
}

void NoteEnding(const RecordedRun& run, const v1::RunResult& result, Attempt& attempt) {
  const std::string outcome = absl::AsciiStrToLower(v1::RunResult::Outcome_Name(result.outcome()));
  if (outcome == run.outcome) return;
  attempt.ending =
      absl::StrCat("it ended with ", absl::StrReplaceAll(outcome, {{"_", " "}}), ", exit code ",
                   result.exit_code(), result.detail().empty() ? "" : ": ", result.detail());
  const bool is_codes_own =
      result.outcome() == v1::RunResult::OK || result.outcome() == v1::RunResult::SCRIPT_ERROR;
  if (!is_codes_own && attempt.obstacle.empty()) attempt.obstacle = attempt.ending;
}

// Whether sandyd refused only this run.
bool ConcernsOneRun(const absl::Status& status) {
  return absl::IsPermissionDenied(status) || absl::IsInvalidArgument(status) ||
         absl::IsOutOfRange(status) || absl::IsNotFound(status);
}

}  // namespace

absl::StatusOr<Attempt> AttemptRun(const Stage& stage, const RecordedRun& run, Replies replies,
                                   absl::Duration longest) {
  absl::StatusOr<v1::ReplayStart> start = ReadStart(stage.source, run);
  if (absl::IsNotFound(start.status())) return Attempt{.obstacle = Message(start.status())};
  RETURN_IF_ERROR(start.status());
  Attempt attempt = {.obstacle = KnownObstacle(stage, run, *start)};
  v1::StartRunRequest& request = *start->mutable_run();
  request.set_timeout_ms(
      absl::ToInt64Milliseconds(std::min(longest, absl::Seconds(stage.access.timeout_seconds()))));
  RETURN_IF_ERROR(client::OfferOutput(stage.daemon, stage.session, request).status());

  std::string missing;
  const auto upload = [&](const client::Daemon::ReplaySender& send) {
    v1::ReplayPart first;
    *first.mutable_start() = *std::move(start);
    if (send(first) && replies == Replies::kRecorded) {
      ASSIGN_OR_RETURN(missing, SendCalls(stage.source, run, send));
    }
    return absl::OkStatus();
  };
  v1::RunResult result;
  std::string errors;
  const auto follow = [&](const v1::RunEvent& event) {
    if (event.has_finished()) result = event.finished().result();
    if (event.output().stream() == v1::Output::STDERR && errors.size() < kErrorOutputBytes) {
      errors += event.output().data();
    }
  };
  const absl::Time began = absl::Now();
  const absl::Status ran = stage.daemon.ReplayRun(upload, follow, stage.cancel);
  if (ConcernsOneRun(ran)) return Attempt{.obstacle = Message(ran)};
  RETURN_IF_ERROR(ran);

  attempt.elapsed = absl::Now() - began;
  using Result = v1::RunResult;
  const Result::Outcome outcome = result.outcome();
  attempt.was_carried_out = outcome != Result::BUSY && outcome != Result::FAILED &&
                            outcome != Result::NO_BOUNDARY && outcome != Result::KILLED &&
                            outcome != Result::INTERRUPTED && outcome != Result::CANCELLED;
  attempt.result = result.replay();
  if (attempt.result.unanswered() > 0 && !missing.empty()) attempt.obstacle = missing;
  if (attempt.obstacle.empty()) attempt.obstacle = MissingProgram(errors);
  NoteEnding(run, result, attempt);
  return attempt;
}

}  // namespace sandy::replay
