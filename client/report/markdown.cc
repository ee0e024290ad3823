// GitHub's Markdown. Nothing is escaped with backslashes, which do not stop autolinks or mentions:
// text that could be markup goes into a code span, and text of several lines into an indented
// block, which, unlike a fence, no content can close. A block starts with an empty line, unless it
// is an item of a list or a row of the sources, and has no other empty line.
#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/report/containment.h"
#include "client/report/markup.h"

namespace sandy::report {
namespace {

constexpr View kQuotedCode = ">     ";  // One space is the quote's, and four make it code.

bool IsLetter(char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

bool IsPlainCharacter(char before, char c, char after) {
  switch (c) {
    case ' ':
      return before != ' ';
    case '_':  // Inside a word it is no emphasis.
      return absl::ascii_isalnum(before) && absl::ascii_isalnum(after);
    case ':':  // Not a URL's, nor an emoji's.
      return after == ' ' || (absl::ascii_isdigit(before) && absl::ascii_isdigit(after));
    case '.':  // Some viewers link a bare domain.
      return !IsLetter(after);
    default:
      return IsLetter(c) || absl::ascii_isdigit(c) || absl::StrContains(",;?!'\"()-/%+=", c);
  }
}

// Whether Markdown renders `text` literally, at the start of a line or after a space.
bool IsPlain(View text) {
  if (text.empty() || text.back() == ' ') return false;
  if (!IsLetter(text[0]) && !absl::ascii_isdigit(text[0])) return false;
  const View word = text.substr(0, text.find(' '));
  if (word.find_first_not_of("0123456789") == word.size() - 1 &&
      absl::StrContains(".)", word.back())) {
    return false;  // It would start a numbered list.
  }
  for (size_t i = 0; i < text.size(); ++i) {
    const char after = i + 1 < text.size() ? text[i + 1] : ' ';
    if (!IsPlainCharacter(i > 0 ? text[i - 1] : ' ', text[i], after)) return false;
  }
  const std::string lower = absl::AsciiStrToLower(text);
  for (size_t at = lower.find("gh-"); at != View::npos; at = lower.find("gh-", at + 1)) {
    if (absl::ascii_isdigit(lower[at + 3])) return false;  // GitHub links GH-12 to an issue.
  }
  return !absl::StrContains(lower, "www.");
}

bool IsAllSpaces(View text) { return text.find_first_not_of(' ') == View::npos; }

std::string CodeSpan(View text) {
  if (text.empty()) return "";
  size_t longest = 0;
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string ticks(longest + 1, '`');
  const bool pad = !IsAllSpaces(text) &&
                   (absl::StrContains("` ", text.front()) || absl::StrContains("` ", text.back()));
  return absl::StrCat(ticks, pad ? " " : "", text, pad ? " " : "", ticks);
}

// Undoes CodeSpan, if the text is one.
View WithoutCodeSpan(View text) {
  bool was_code = false;
  while (Unwrap(text, "`", "`")) was_code = true;
  if (was_code && !IsAllSpaces(text)) Unwrap(text, " ", " ");
  return text;
}

// No run of backticks inside a span is as long as those around it.
View LastCodeSpan(View text) {
  text = text.substr(0, text.rfind('`') + 1);
  const size_t close = text.find_last_not_of('`') + 1;
  const size_t open = text.substr(0, close).rfind(text.substr(close));
  return open == View::npos ? "" : WithoutCodeSpan(text.substr(open));
}

std::string ToMarkdown(const Line& line) {
  std::string out;
  for (const Span& span : line) {
    if (span.kind == Span::Kind::kStrong) {
      absl::StrAppend(&out, "**", span.text, "**");
    } else if (span.kind == Span::Kind::kCite) {
      absl::StrAppend(&out, "[", span.text, "](", kFindingAnchor,
                      span.text.substr(1, span.text.size() - 2), ")");
    } else if (span.kind == Span::Kind::kCode ||
               (span.kind == Span::Kind::kText && !IsPlain(span.text))) {
      out += CodeSpan(span.text);
    } else {
      out += span.text;
    }
  }
  return out;
}

std::string MarkdownCell(const Line& cell) {
  return absl::StrCat(" ", absl::StrReplaceAll(ToMarkdown(cell), {{"|", "\\|"}}), " |");
}

std::string MarkdownRow(const std::vector<std::string>& cells) {
  std::string out = "|";
  for (const std::string& cell : cells) out += MarkdownCell({Text(cell)});
  return out + "\n";
}

std::string MarkdownRule(size_t columns) {
  std::string out = "|";
  while (columns-- > 0) out += "---|";
  return out + "\n";
}

// Writes a piece of an exhibit, inside a block quote.
struct QuotedPiece {
  std::string operator()(const Line& line) const { return "> " + ToMarkdown(line) + "\n"; }
  std::string operator()(const Chart& chart) const { return (*this)(LegendOf(chart)); }

  std::string operator()(const Verbatim& lines) const {
    std::string out;
    for (const View line : absl::StrSplit(lines.text, '\n')) {
      absl::StrAppend(&out, line.empty() ? ">" : kQuotedCode, line, "\n");
    }
    return out;
  }

  std::string operator()(const Bullets& list) const {
    std::string out;
    for (const Line& item : list.items) absl::StrAppend(&out, "> - ", ToMarkdown(item), "\n");
    return out;
  }

  std::string operator()(const Table& table) const {
    std::string out =
        absl::StrCat("> ", MarkdownRow(table.columns), "> ", MarkdownRule(table.columns.size()));
    for (const auto& row : table.rows) absl::StrAppend(&out, "> ", MarkdownRow(row));
    return out;
  }
};

std::string WithoutQuotedCode(View lines) {
  std::vector<View> texts = absl::StrSplit(lines, '\n');
  for (View& text : texts) text = absl::ClippedSubstr(text, kQuotedCode.size());
  return absl::StrJoin(texts, "\n");
}

class Markdown final : public Markup {
 public:
  std::vector<std::string> Opening(View title) const override {
    return {"# " + ToMarkdown({Text(title)}) + "\n"};
  }
  std::string Closing() const override { return ""; }
  Frame FrameOf(Group group, size_t /*number*/) const override {
    return {group == Group::kList ? "\n" : ""};
  }

  std::string Heading(int level, const Line& line) const override {
    return absl::StrCat("\n", std::string(level, '#'), " ", ToMarkdown(line), "\n");
  }
  std::string Header(const std::vector<Line>& lines) const override {
    return "\n" + Content({lines.begin(), lines.end()});
  }
  std::string Paragraph(const Line& line) const override { return "\n" + ToMarkdown(line) + "\n"; }
  std::string Aside(const Line& line) const override { return Paragraph(line); }
  std::string Warning(const Line& line) const override { return Paragraph(line); }
  std::string Item(const Line& line) const override { return "- " + ToMarkdown(line) + "\n"; }
  std::string Quotation(const Verbatim& lines) const override {
    return "\n" + QuotedPiece()(lines);
  }

  std::string Claim(size_t ref, View text, bool is_withdrawn) const override {
    if (!FitsOnLine(text))
      return absl::StrCat(Quotation({std::string(text)}), ">\n> [^", ref, "]\n");
    const View strike = is_withdrawn ? "~~" : "";
    return absl::StrCat("\n", strike, ToMarkdown({Text(text)}), strike, " [^", ref, "]\n");
  }
  std::string Footnote(size_t ref, const Line& line) const override {
    return absl::StrCat("\n[^", ref, "]: ", ToMarkdown(line), "\n");
  }

  std::string Columns(const std::vector<std::string>& names) const override {
    return "\n" + MarkdownRow(names) + MarkdownRule(names.size());
  }
  std::string Row(size_t ref, const std::vector<Line>& cells) const override {
    std::string out = absl::StrCat("| [", ref, "] |");
    for (const Line& cell : cells) out += MarkdownCell(cell);
    return out + "\n";
  }

  Frame Box(const Line& label, Fold /*fold*/) const override {
    return {"\n" + QuotedPiece()(label) + ">\n"};
  }
  Frame ProseBox() const override { return {"\n"}; }
  std::string Content(const Exhibit& exhibit) const override {
    std::string out;
    for (const auto& piece : exhibit) {
      absl::StrAppend(&out, out.empty() ? "" : ">\n", std::visit(QuotedPiece(), piece));
    }
    return out;
  }
  bool IsContained(View content) const override { return IsContainedMarkdown(content); }

  std::vector<View> Split(View file) const override {
    std::vector<View> blocks;
    size_t start = 0;
    for (size_t end = file.find('\n'); end != View::npos; end = file.find('\n', end + 1)) {
      const View rest = file.substr(end + 1);
      if (absl::StartsWith(rest, "\n") || absl::StartsWith(rest, "- ") ||
          absl::StartsWith(rest, "| [")) {
        blocks.push_back(file.substr(start, end + 1 - start));
        start = end + 1;
      }
    }
    if (start < file.size()) blocks.push_back(file.substr(start));
    return blocks;
  }

  std::optional<std::string> ReadTitle(View block) const override {
    if (!Unwrap(block, "# ", "\n")) return std::nullopt;
    return std::string(WithoutCodeSpan(block));
  }

  std::optional<Quoted> ReadQuoted(View block) const override {
    if (absl::StartsWith(block, "- ")) return Quoted{0, std::string(LastCodeSpan(block))};
    if (!Unwrap(block, "\n", "\n")) return std::nullopt;
    const bool is_long = absl::StartsWith(block, kQuotedCode);
    const View lead = is_long ? "\n>\n> [^" : " [^";
    const size_t at = std::min(block.rfind(lead), block.size());
    View mark = absl::StripPrefix(block.substr(at), lead);
    const size_t ref = ConsumeRef(mark);
    if (is_long) return Quoted{ref, WithoutQuotedCode(block.substr(0, at))};
    if (ref == 0 || mark != "]") return std::nullopt;
    return Quoted{ref, std::string(WithoutCodeSpan(block.substr(0, at)))};
  }
};

}  // namespace

const Markup& MarkdownMarkup() {
  static const Markdown markup;
  return markup;
}

}  // namespace sandy::report
