#include "client/approvals/page.h"

#include <algorithm>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

namespace sandy::approvals {
namespace {

constexpr ptrdiff_t kMostEmptyLines = 3;

// How much of `escaped` goes on a line with `room`: whole words or parts of a URL if possible, and
// whole escapes. That never ends in a space, which nobody could see.
size_t LineLength(absl::string_view escaped, size_t room) {
  if (escaped.size() <= room) return escaped.size();
  size_t units = room;
  size_t words = 0;
  for (size_t at = 0; at <= room; at += FirstUnitLength(escaped.substr(at))) {
    if (at == 0 || escaped[at - 1] == ' ') continue;
    units = at;
    if (absl::StrContains(" /?&", escaped[at])) words = at;
  }
  return words > 0 ? words : units;
}

std::string EscapeIndented(absl::string_view line, Cautions& cautions) {
  const size_t first = line.find_first_not_of(' ');
  const size_t indent = first <= kLongestSpaceRun ? first : 0;
  return std::string(indent, ' ') + Escape(line.substr(indent), cautions);
}

}  // namespace

void Page::AddHeading(absl::string_view words) {
  rows_.push_back({Row::kHeading, std::string(words)});
  absl::StrAppend(&text_, words, "\n");
}

void Page::AddField(absl::string_view label, absl::string_view escaped) {
  if (escaped.empty()) return;
  rows_.push_back({Row::kField, std::string(escaped), std::string(label)});
  AddWrapped(absl::StrFormat("%-10s ", absl::StrCat(label, ":")), escaped);
}

void Page::AddQuoted(absl::string_view escaped) {
  rows_.push_back({Row::kQuoted, std::string(escaped)});
  AddWrapped(escaped.empty() ? "  |" : "  | ", escaped);
}

void Page::AddQuotedLines(absl::string_view bytes, Cautions& cautions) {
  const std::vector<absl::string_view> lines = absl::StrSplit(bytes, '\n');
  for (auto line = lines.begin(); line != lines.end();) {
    const auto filled = std::find_if(line, lines.end(), [](auto each) { return !each.empty(); });
    if (filled - line > kMostEmptyLines) {
      cautions.insert(Caution::kBlankRun);
      AddQuoted(absl::StrCat("\\{", filled - line, " empty lines}"));
      line = filled;
    } else {
      AddQuoted(EscapeIndented(*line++, cautions));
    }
  }
}

void Page::AddWrapped(std::string margin, absl::string_view escaped) {
  // No space follows the mark, so one that is seen there is the text's own.
  const std::string continued = std::string(margin.size() - 2, ' ') + ">";
  do {
    const size_t length = LineLength(escaped, kWidth - margin.size());
    absl::StrAppend(&text_, margin, escaped.substr(0, length), "\n");
    escaped.remove_prefix(length);
    margin = continued;
  } while (!escaped.empty());
}

}  // namespace sandy::approvals
