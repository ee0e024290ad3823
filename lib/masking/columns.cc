#include "lib/masking/columns.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "lib/masking/bytes.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr size_t kMaxHeadingBytes = 48;
constexpr size_t kMaxHeadingWords = 4;
constexpr size_t kMaxBrokenRowBytes = 4 * kContextBytes;

// Without their quotes.
std::vector<absl::string_view> SplitCells(absl::string_view line, char separator) {
  std::vector<absl::string_view> cells;
  size_t begin = 0;
  bool quoted = false;
  for (size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != separator)) continue;
    absl::string_view cell = absl::StripAsciiWhitespace(line.substr(begin, at - begin));
    if (absl::ConsumePrefix(&cell, "\"")) absl::ConsumeSuffix(&cell, "\"");
    cells.push_back(cell);
    begin = at + 1;
  }
  return cells;
}

// Some spreadsheets end lines with a carriage return alone.
absl::string_view TakeLine(absl::string_view& text) {
  const absl::string_view line = text.substr(0, FindEither(text, 0, '\n', '\r'));
  text.remove_prefix(line.size());
  if (!absl::ConsumePrefix(&text, "\r\n")) text = absl::ClippedSubstr(text, 1);
  return line;
}

bool HasOpenQuote(absl::string_view row) { return std::ranges::count(row, '"') % 2 == 1; }

bool IsHeading(absl::string_view cell) {
  return cell.size() <= kMaxHeadingBytes && cell.find_first_of("=:{}[]\"'$;<>") == cell.npos &&
         SplitWords(cell).size() <= kMaxHeadingWords;
}

NameKind KindOfColumn(absl::string_view heading, Finder& finder) {
  const NameKind kind = finder.Classify(heading);
  if (kind < NameKind::kLikely) return NameKind::kPlain;
  // In a table, a column such as "order_key" usually holds ids.
  const bool may_be_id = kind == NameKind::kLikely && absl::EndsWithIgnoreCase(heading, "key");
  return may_be_id ? NameKind::kWeak : kind;
}

}  // namespace

void ColumnFinder::LookForHeader(absl::string_view lines, Finder& finder) {
  while (lines_left_ > 0 && !lines.empty()) {
    --lines_left_;
    const absl::string_view line = TakeLine(lines);
    if (line.size() > 4 * kContextBytes || !finder.HasMarker(line)) continue;
    for (const char separator : {',', ';', '\t', '|'}) {
      const auto cells = SplitCells(absl::StripPrefix(line, "\xEF\xBB\xBF"), separator);
      if (cells.size() < 2 || !std::ranges::all_of(cells, IsHeading)) continue;
      std::vector<NameKind> kinds;
      kinds.reserve(cells.size());
      for (const absl::string_view cell : cells) kinds.push_back(KindOfColumn(cell, finder));
      if (std::ranges::max(kinds) == NameKind::kPlain) continue;
      header_ = std::string(line);
      separator_ = separator;
      kinds_ = std::move(kinds);
      lines_left_ = 0;
      return;
    }
  }
}

void ColumnFinder::Find(absl::string_view lines, Findings& findings) const {
  if (kinds_.empty()) return;
  while (!lines.empty()) {
    absl::string_view row = TakeLine(lines);
    // A cell in quotes may hold line breaks. If that gives no row, the quote was a stray one.
    absl::string_view rest = lines;
    for (bool is_open = HasOpenQuote(row); is_open && row.size() < kMaxBrokenRowBytes;) {
      if (rest.empty()) {
        findings.MarkUnfinished(findings.OffsetOf(row));
        break;
      }
      const absl::string_view more = TakeLine(rest);
      is_open = !HasOpenQuote(more);
      row = {row.data(), static_cast<size_t>(more.end() - row.begin())};
    }
    const std::vector<absl::string_view> cells = SplitCells(row, separator_);
    if (cells.size() != kinds_.size() || row == header_) continue;
    lines = rest;
    for (size_t i = 0; i < cells.size(); ++i) FindNamedSecret(kinds_[i], cells[i], findings);
  }
}

}  // namespace sandy::masking
