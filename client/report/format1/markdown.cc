// Reads the Markdown of format 1.
#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/report/format1/document.h"

namespace sandy::report::format1 {
namespace {

using Kind = Block::Kind;

constexpr View kCodeIndent = "     ";  // After ">": one space of the quote's, and four.
constexpr View kClaimQuote = ">";
constexpr View kItemQuote = "  >";

constexpr std::array<std::pair<Kind, View>, 5> kPrefixes = {{{Kind::kTitle, "# "},
                                                             {Kind::kSection, "## "},
                                                             {Kind::kHeading, "### "},
                                                             {Kind::kQuote, "> "},
                                                             {Kind::kItem, "- "}}};

size_t Backticks(View text) { return std::min(text.find_first_not_of('`'), text.size()); }
bool IsAllSpaces(View text) { return text.find_first_not_of(' ') == View::npos; }

std::string Rule(size_t columns) {
  std::string out = "|";
  while (columns-- > 0) out += "---|";
  return out;
}

// Consumes `open`, a claim's number and `close`, and returns the number. Returns zero and consumes
// nothing if they are not there.
size_t ConsumeMark(View& text, View open, View close) {
  View rest = text;
  const size_t ref = absl::ConsumePrefix(&rest, open) ? ConsumeRef(rest) : 0;
  if (ref == 0 || !absl::ConsumePrefix(&rest, close)) return 0;
  text = rest;
  return ref;
}

bool ConsumeCodeSpan(View& text, Line& line) {
  const size_t ticks = Backticks(text);
  if (ticks == 0) return false;
  for (size_t at = text.find('`', ticks); at != View::npos;) {
    const size_t run = Backticks(text.substr(at));
    if (run == ticks) {
      View code = text.substr(ticks, at - ticks);
      if (!IsAllSpaces(code) && code.front() == ' ' && code.back() == ' ') {
        code = code.substr(1, code.size() - 2);
      }
      line.push_back({Span::Kind::kCode, std::string(code)});
      text.remove_prefix(at + run);
      return true;
    }
    at = text.find('`', at + run);
  }
  return false;
}

bool ConsumeStrong(View& text, Line& line) {
  const size_t end = absl::StartsWith(text, "**") ? text.find("**", 3) : View::npos;
  if (end == View::npos) return false;
  line.push_back(Strong(text.substr(2, end - 2)));
  text.remove_prefix(end + 2);
  return true;
}

bool ConsumeCite(View& text, Line& line) {
  View rest = text;
  const size_t ref = ConsumeMark(rest, "[", "]");
  if (ref == 0 || absl::StartsWith(rest, "(") || absl::StartsWith(rest, ":")) return false;
  line.push_back(Cite(ref));
  text = rest;
  return true;
}

bool HasMarkup(const Span& span) {
  return span.kind != Span::Kind::kCode && span.kind != Span::Kind::kCite &&
         (span.text.find_first_of("<>[]\\*`~&$@#|") != std::string::npos ||
          absl::StrContains(span.text, "://") || absl::StrContains(span.text, "www."));
}

Line ReadMarkdownLine(View text, bool& foreign) {
  constexpr View kOpeners = "`*[";
  Line line;
  while (!text.empty()) {
    if (ConsumeCodeSpan(text, line) || ConsumeStrong(text, line) || ConsumeCite(text, line)) {
      continue;
    }
    // After an unmatched opening character, the line is foreign and need not be parsed further.
    const size_t end = absl::StrContains(kOpeners, text[0])
                           ? text.size()
                           : std::min(text.find_first_of(kOpeners), text.size());
    line.push_back(Words(text.substr(0, end)));
    text.remove_prefix(end);
  }
  foreign = foreign || std::ranges::any_of(line, HasMarkup);
  return line;
}

Block ReadMarkdownRow(View text) {
  Block row = {Kind::kRow};
  row.foreign = !absl::ConsumePrefix(&text, "| ") || !absl::ConsumeSuffix(&text, " |");
  for (const View cell : absl::StrSplit(text, " | ")) {
    row.cells.push_back(ReadMarkdownLine(absl::StrReplaceAll(cell, {{"\\|", "|"}}), row.foreign));
  }
  return row;
}

// A block that is one line.
Block ReadMarkdownBlock(View text) {
  if (absl::StartsWith(text, "|")) return ReadMarkdownRow(text);
  Block block = {Kind::kParagraph};
  block.ref = ConsumeMark(text, "[^", "]: ");
  if (block.ref != 0) block.kind = Kind::kFootnote;
  for (const auto& [kind, prefix] : kPrefixes) {
    if (block.kind == Kind::kParagraph && absl::ConsumePrefix(&text, prefix)) block.kind = kind;
  }
  const size_t mark_at = std::min(text.rfind(" [^"), text.size());
  View mark = text.substr(mark_at);
  if (const size_t ref = ConsumeMark(mark, " [^", "]");
      ref != 0 && mark.empty() && block.kind == Kind::kParagraph) {
    Block claim = {.kind = Kind::kClaim, .ref = ref};
    claim.body = Flatten(ReadMarkdownLine(text.substr(0, mark_at), claim.foreign));
    return claim;
  }
  block.line = ReadMarkdownLine(text, block.foreign);
  return block;
}

class Reader {
 public:
  explicit Reader(View text) : rest_(text) {}

  Document Read() {
    Document document;
    while (!rest_.empty()) {
      if (Peek().empty() || Peek() == ">") {
        Take();
      } else {
        document.blocks.push_back(Next());
      }
    }
    return document;
  }

 private:
  View Peek() const { return rest_.substr(0, rest_.find('\n')); }
  View Take() {
    const View line = Peek();
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    return line;
  }

  std::string TakeBody(View quote) {
    const std::string prefix = absl::StrCat(quote, kCodeIndent);
    std::vector<View> lines;
    while (Peek() == quote || absl::StartsWith(rest_, prefix)) {
      const View line = Take();
      lines.push_back(line.substr(std::min(prefix.size(), line.size())));
    }
    return absl::StrJoin(lines, "\n");
  }

  Block TakeLongClaim() {
    const std::string body(absl::StripSuffix(TakeBody(kClaimQuote), "\n"));
    View mark = Peek();
    const size_t ref = ConsumeMark(mark, "> [^", "]");
    if (ref == 0 || !mark.empty()) {
      return {.kind = Kind::kParagraph, .line = {Words(body)}, .foreign = true};
    }
    Take();
    return {.kind = Kind::kClaim, .ref = ref, .body = body};
  }

  Block Next() {
    if (absl::StartsWith(rest_, absl::StrCat(kClaimQuote, kCodeIndent))) return TakeLongClaim();
    Block block = ReadMarkdownBlock(Take());
    if (block.kind == Kind::kItem) block.body = TakeBody(kItemQuote);
    if (block.kind == Kind::kRow && Peek() == Rule(block.cells.size())) {
      block.kind = Kind::kColumns;
      Take();
    }
    return block;
  }

  View rest_;
};

}  // namespace

Document FromMarkdown(absl::string_view text) { return Reader(text).Read(); }

}  // namespace sandy::report::format1
