#include "client/views/execution_view.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/common/terminal_filter.h"
#include "client/views/snippet_result.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

int64_t DurationMs(const v1::Run& run) {
  return std::max<int64_t>(run.finished_at_ms() - run.created_at_ms(), 0);
}

Json NextOffsets(const OutputPage& page) {
  return {{"nextOutputOffset", page.out.next_offset},
          {"nextErrorOutputOffset", page.err.next_offset}};
}

std::string NextOffsetsText(const OutputPage& page) {
  return absl::StrCat("outputOffset ", page.out.next_offset, " and errorOutputOffset ",
                      page.err.next_offset);
}

std::string TruncatedMessage(const Execution& execution) {
  const OutputPage& page = execution.page;
  return absl::StrCat("Output truncated: ", page.unread(), " of ", page.length(),
                      " characters follow. Read on with mode \"status\", executionId \"",
                      execution.report.run.id(), "\", ", NextOffsetsText(page), ".");
}

void AddTruncation(const Execution& execution, Json& json) {
  json["truncated"] = execution.page.truncated();
  if (execution.page.truncated()) json["truncatedMessage"] = TruncatedMessage(execution);
}

// How a finished run went.
Json Verdict(const Execution& execution) {
  const v1::Run& run = execution.report.run;
  Json json = SnippetFindings(run, execution.max_bytes, execution.returned_offset);
  if (std::string error = ErrorText(run.result(), execution.max_bytes); !error.empty()) {
    json["error"] = error;
  }
  json.update({{"success", Succeeded(run.result())},
               {"executionTimeMs", DurationMs(run)},
               {"outputLineCount", execution.page.lines},
               {"outputCharCount", execution.page.length()}});
  AddTruncation(execution, json);
  if (json.contains("nextReturnValueOffset") && !execution.page.truncated()) {
    json["truncated"] = true;
    json["truncatedMessage"] =
        absl::StrCat("returnValue is cut. Read on with mode \"status\", executionId \"", run.id(),
                     "\" and returnValueOffset ", json["nextReturnValueOffset"].dump(), ".");
  }
  return json;
}

Json StreamsApart(const OutputPage& page) {
  Json json = {{"output", page.out.text}, {"errorOutput", page.err.text}};
  if (!page.progress.empty()) json["progress"] = page.progress;
  return json;
}

// `json` has the output, which comes first.
Json Finished(const char* mode, const Execution& execution, Json json) {
  json.update(Verdict(execution));
  json["mode"] = mode;
  if (execution.page.truncated()) json.update(NextOffsets(execution.page));
  json["executionId"] = execution.report.run.id();
  json.update(RunMetadataJson(execution.report));
  return json;
}

// Appends `section` after a blank line, whether or not `text` ends in a newline.
void AddSection(absl::string_view section, std::string& text) {
  if (!section.empty()) absl::StrAppend(&text, absl::EndsWith(text, "\n") ? "\n" : "\n\n", section);
}

void AddError(const Execution& execution, std::string& text) {
  const std::string error = ErrorText(execution.report.result(), execution.max_bytes);
  if (!error.empty()) AddSection("Error: " + error, text);
}

// The text form of RunMetadataJson().
std::string Footer(const RunReport& report) {
  const v1::Run& run = report.run;
  std::string line = "[sandy] execution " + run.id();
  if (run.has_result()) {
    absl::StrAppend(&line, ", outcome ", OutcomeName(run.result().outcome()), ", exit code ",
                    run.result().exit_code());
  }
  for (const auto& [label, value] : {std::pair{"session", report.session_name},
                                     {"account", report.account},
                                     {"region", RegionOf(report)}}) {
    if (!value.empty()) absl::StrAppend(&line, ", ", label, " ", Printable(value));
  }
  return absl::StrCat(line, "\n", RunNotices(report),
                      run.result().detail().empty() ? "" : ReasonLine(run.result()));
}

void AddOutput(const Execution& execution, bool apart, std::string& text) {
  const OutputPage& page = execution.page;
  AddSection("Output:\n" + (apart ? page.out.text : page.both), text);
  if (apart && !page.err.text.empty()) AddSection("Errors:\n" + page.err.text, text);
  if (apart && !page.progress.empty()) {
    AddSection("Progress:\n" + absl::StrJoin(page.progress, "\n"), text);
  }
  if (page.truncated()) AddSection(TruncatedMessage(execution), text);
  const v1::RunResult& result = execution.report.result();
  if (result.snippet().has_returned()) {
    AddSection("Returned: " + ReturnedText(result, execution.max_bytes, execution.returned_offset),
               text);
  }
}

std::string CacheMark(const v1::Run& run) {
  const std::string& name = run.cached().empty() ? run.result().saved().name() : run.cached();
  return name.empty() ? "" : absl::StrCat(" [cached: ", Printable(name), "]");
}

std::string FinishedText(const Execution& execution, bool apart) {
  const v1::Run& run = execution.report.run;
  std::string text = absl::StrCat("Execution ", Succeeded(run.result()) ? "successful" : "failed",
                                  CacheMark(run), " (", DurationMs(run), "ms)");
  AddError(execution, text);
  AddOutput(execution, apart, text);
  AddSection(Footer(execution.report), text);
  return text;
}

// The first 100 characters of the run's code, with each run of blank space as one space.
std::string CodePreview(const v1::Run& run) {
  constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string code = StripEscapes(std::string(absl::StripPrefix(run.preview(), kByteOrderMark)));
  std::ranges::replace_if(code, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&code);
  size_t characters = 100;
  const auto past_end = [&characters](char c) { return (c & 0xC0) != 0x80 && characters-- == 0; };
  code.erase(std::ranges::find_if(code, past_end), code.end());
  return code;
}

Json Listing(const v1::Run& run) {
  Json json = {
      {"executionId", run.id()}, {"state", StateOf(run)}, {"startedAtMs", run.created_at_ms()}};
  if (run.has_result()) json["finishedAtMs"] = run.finished_at_ms();
  json.update({{"codePreview", CodePreview(run)},
               {"language", run.language().empty() ? "typescript" : run.language()},
               {"isCached", !run.cached().empty()}});
  if (!run.cached().empty()) json["cachedName"] = run.cached();
  if (!run.session().empty()) json["sessionName"] = run.session();
  if (!run.script().empty()) json["script"] = run.script();
  return json;
}

// Empty if the list is whole.
std::string LeftOut(const v1::ListRunsResponse& listed) {
  const uint64_t shown = listed.runs().size();
  if (listed.total() <= shown) return "";
  const uint64_t going = shown - std::ranges::count_if(listed.runs(), &v1::Run::has_result);
  std::string text = absl::StrCat("Only the newest ", shown, " of ", listed.total(), " are shown.");
  if (listed.unfinished() <= going) return text;
  return absl::StrCat(text, " ", listed.unfinished() - going,
                      " of the others have not finished: list the states pending and running.");
}

}  // namespace

View ExecuteView(const Execution& execution) {
  return {Finished("execute", execution, {{"output", execution.page.both}}),
          FinishedText(execution, /*apart=*/false)};
}

View StreamView(const Execution& execution) {
  Json json = Finished("stream", execution, StreamsApart(execution.page));
  json["state"] = StateOf(execution.report.run);
  return {std::move(json), FinishedText(execution, /*apart=*/true)};
}

View TestView(const Execution& execution) {
  Json findings = SnippetFindings(execution.report.run, execution.max_bytes);
  findings["output"] = execution.page.both;
  Json json = Finished("test", execution, std::move(findings));
  std::string text = json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  return {std::move(json), std::move(text)};
}

View AsyncView(const RunReport& report) {
  const std::string message =
      "Execution started. Follow it with mode \"status\", or stop it with mode \"cancel\".";
  View view = {{{"mode", "async"},
                {"executionId", report.run.id()},
                {"state", "pending"},
                {"message", message}},
               absl::StrCat(message, "\nExecution ID: ", report.run.id(), "\nState: pending")};
  view.json.update(RunMetadataJson(report));
  AddSection(Footer(report), view.text);
  return view;
}

View StatusView(const Execution& execution) {
  const v1::Run& run = execution.report.run;
  const OutputPage& page = execution.page;
  View view = {StreamsApart(page), absl::StrCat("Execution ", run.id(), "\nState: ", StateOf(run))};
  if (run.has_result()) {
    view.json["result"] = Verdict(execution);
    absl::StrAppend(&view.text, StateOf(run) == "completed" ? " (completed)" : "", CacheMark(run));
  }
  if (IsCommand(run)) absl::StrAppend(&view.text, "\n", PreviewLine(run));
  if (run.has_result()) AddError(execution, view.text);
  view.json.update({{"state", StateOf(run)},
                    {"mode", "status"},
                    {"executionId", run.id()},
                    {"outputLength", page.out.length},
                    {"errorOutputLength", page.err.length}});
  view.json.update(NextOffsets(page));
  AddTruncation(execution, view.json);
  view.json.update(RunMetadataJson(execution.report));
  AddOutput(execution, /*apart=*/true, view.text);
  if (run.is_test() && run.has_result()) AddSection(TestLines(run.result().snippet()), view.text);
  AddSection(absl::StrCat(Footer(execution.report), "[sandy] next: ", NextOffsetsText(page), "\n"),
             view.text);
  return view;
}

View CancelView(const Cancellation& cancellation) {
  const v1::Run& run = cancellation.run;
  const std::string state = StateOf(run);
  View view = {{{"mode", "cancel"},
                {"success", cancellation.success},
                {"executionId", run.id()},
                {"state", state}},
               absl::StrCat("Execution ", run.id(), " cancelled. State: ", state)};
  if (!cancellation.success) {
    const std::string message = "It had already finished. State: " + state;
    view.json["message"] = message;
    view.text = absl::StrCat("Failed to cancel execution ", run.id(), ": ", message);
  } else if (!run.has_result()) {
    view.json["message"] = "It is still stopping.";
    view.text += ". It is still stopping.";
  }
  return view;
}

View ListView(const v1::ListRunsResponse& listed) {
  Json executions = Json::array();
  std::string text = listed.runs().empty()
                         ? "No executions found."
                         : absl::StrCat("Found ", listed.total(), " execution(s):\n");
  for (const v1::Run& run : listed.runs()) {
    executions.push_back(Listing(run));
    absl::StrAppend(&text, "\n• ", run.id(), " [", StateOf(run), "]: ", PreviewLine(run));
  }
  Json json = {{"mode", "list"}, {"executions", executions}, {"totalCount", listed.total()}};
  if (const std::string left_out = LeftOut(listed); !left_out.empty()) {
    json["message"] = left_out;
    AddSection(left_out, text);
  }
  return {std::move(json), std::move(text)};
}

std::string PreviewLine(const v1::Run& run) {
  const std::string code = CodePreview(run);
  if (IsCommand(run)) return "$ " + Printable(code);
  const std::string& name = run.cached().empty() ? run.script() : run.cached();
  return Printable(name.empty() ? code : absl::StrCat("(", name, ") ", code));
}

}  // namespace sandy::client
