#include "client/report/line.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy::report {
namespace {

// A Markdown code span needs a longer run of backticks than any inside it, and GitHub's parser does
// not take a run of more than 80 for a delimiter.
constexpr size_t kTooManyBackticks = 64;

std::string OneLine(absl::string_view bytes) {
  std::string text = Printable(bytes);
  if (absl::StrContains(text, std::string(kTooManyBackticks, '`'))) {
    absl::StrReplaceAll({{"`", "\\u0060"}}, &text);
  }
  return text;
}

}  // namespace

Span Words(absl::string_view words) { return {Span::Kind::kWords, std::string(words)}; }
Span Strong(absl::string_view words) { return {Span::Kind::kStrong, std::string(words)}; }
Span Text(absl::string_view bytes) { return {Span::Kind::kText, OneLine(bytes)}; }
Span Code(absl::string_view bytes) { return {Span::Kind::kCode, OneLine(bytes)}; }
Span Cite(size_t ref) { return {Span::Kind::kCite, absl::StrCat("[", ref, "]")}; }

bool FitsOnLine(absl::string_view text) { return OneLine(text) == text; }

std::string Flatten(const Line& line) {
  std::string text;
  for (const Span& span : line) text += span.text;
  return text;
}

void Append(Line& line, const Line& more) { line.insert(line.end(), more.begin(), more.end()); }

size_t ConsumeRef(absl::string_view& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  size_t ref = 0;
  if (absl::StartsWith(text, "0") || !absl::SimpleAtoi(text.substr(0, digits), &ref)) return 0;
  text.remove_prefix(digits);
  return ref;
}

bool Unwrap(View& text, View open, View close) {
  View inner = text;
  if (!absl::ConsumePrefix(&inner, open) || !absl::ConsumeSuffix(&inner, close)) return false;
  text = inner;
  return true;
}

std::string Counted(size_t count, View noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace sandy::report
