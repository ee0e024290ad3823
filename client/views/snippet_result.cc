#include "client/views/snippet_result.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "client/common/terminal_filter.h"
#include "client/views/output_page.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kContentHashDigits = 12;

struct Tally {
  size_t total;
  size_t passed;
  size_t failed;
  size_t skipped;  // Declared, and not reached or not ended when the run ended.
};

Tally Count(const v1::SnippetResult& result) {
  const size_t reported = result.tests().size();
  const size_t total = std::max<size_t>(result.tests_declared(), reported);
  const size_t passed = std::ranges::count_if(result.tests(), &v1::TestResult::passed);
  return {total, passed, reported - passed, total - reported};
}

std::string Bounded(const std::string& bytes, size_t max_bytes) {
  std::string text = StripEscapes(bytes);
  if (text.size() <= max_bytes) return text;
  return absl::StrCat(Utf8Prefix(text, max_bytes), "\n[sandy] cut from ", text.size(),
                      " bytes; `sandyctl exec status` has more");
}

Json TestToJson(const v1::TestResult& test) {
  Json json = {{"name", StripEscapes(test.name())}, {"passed", test.passed()}};
  if (!test.error().empty()) json["error"] = StripEscapes(test.error());
  json["durationMs"] = test.duration_ms();
  return json;
}

}  // namespace

bool IsCommand(const v1::Run& run) { return run.script().empty() && run.language() == "shell"; }

bool Succeeded(const v1::RunResult& result) {
  const Tally tally = Count(result.snippet());
  return result.outcome() == v1::RunResult::OK && tally.passed == tally.total;
}

std::string ErrorText(const v1::RunResult& result, size_t max_bytes) {
  if (Succeeded(result)) return "";
  switch (result.outcome()) {
    case v1::RunResult::TIMEOUT:
      return "Script execution timed out";
    case v1::RunResult::CANCELLED:
    case v1::RunResult::KILLED:
      return "Execution was cancelled";
    case v1::RunResult::TYPE_ERROR:
      return "The script has type errors, and did not run";
    case v1::RunResult::OK:
    case v1::RunResult::SCRIPT_ERROR:
      if (!result.snippet().error().empty()) return Bounded(result.snippet().error(), max_bytes);
      if (Count(result.snippet()).failed > 0) return "";
      if (Count(result.snippet()).skipped > 0) return "The script ended before its tests did";
      break;
    default:
      break;
  }
  return result.detail().empty() ? absl::StrCat("The script exited with code ", result.exit_code())
                                 : StripEscapes(result.detail());
}

std::string ReturnedText(const v1::RunResult& result, size_t max_bytes, uint64_t offset) {
  const OutputPage::Part page = PageOfText(result.snippet().returned(), offset, max_bytes);
  if (page.unread() == 0) return page.text;
  return absl::StrCat(page.text, "\n[sandy] cut from ", page.length,
                      " characters; read on with mode \"status\" and returnValueOffset ",
                      page.next_offset);
}

std::string TestLines(const v1::SnippetResult& result) {
  std::string text;
  for (const v1::TestResult& test : result.tests()) {
    absl::StrAppend(&text, test.passed() ? "PASS " : "FAIL ", Printable(test.name()), "\n");
    if (test.error().empty()) continue;
    absl::StrAppend(&text, "  ", absl::StrReplaceAll(StripEscapes(test.error()), {{"\n", "\n  "}}),
                    "\n");
  }
  const Tally tally = Count(result);
  return absl::StrCat(text, tally.passed, " passed, ", tally.failed, " failed",
                      tally.skipped > 0 ? absl::StrCat(", ", tally.skipped, " not run") : "", "\n");
}

Json ToJson(const v1::CachedScript& script) {
  return {{"name", script.name()},
          {"description", StripEscapes(script.description())},
          {"createdAtMs", script.created_at_ms()},
          {"contentHash", script.sha256().substr(0, kContentHashDigits)}};
}

Json SnippetFindings(const v1::Run& run, size_t max_bytes, uint64_t returned_offset) {
  Json json = Json::object();
  if (run.id().empty() || !run.script().empty() || IsCommand(run)) return json;
  const v1::RunResult& result = run.result();
  if (result.snippet().has_returned()) {
    const OutputPage::Part page =
        PageOfText(result.snippet().returned(), returned_offset, max_bytes);
    json["returnValue"] = page.text;
    if (page.unread() > 0) json["nextReturnValueOffset"] = page.next_offset;
  }
  if (std::string error = ErrorText(result, max_bytes); !error.empty()) json["error"] = error;
  if (run.is_test()) {
    const Tally tally = Count(result.snippet());
    json["summary"] = {{"total", tally.total},
                       {"passed", tally.passed},
                       {"failed", tally.failed},
                       {"skipped", tally.skipped}};
    Json& tests = json["tests"] = Json::array();
    for (const v1::TestResult& test : result.snippet().tests()) tests.push_back(TestToJson(test));
  }
  if (!run.cached().empty()) json["cachedScript"] = run.cached();
  if (result.has_saved()) json["cached"] = ToJson(result.saved());
  return json;
}

}  // namespace sandy::client
