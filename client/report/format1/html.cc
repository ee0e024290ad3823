// Reads the HTML of format 1, in which each block is one line of the file.
#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/report/format1/document.h"
#include "client/report/format1/style.h"

namespace sandy::report::format1 {
namespace {

using Kind = Block::Kind;

constexpr std::array<View, 6> kHead = {
    "<!doctype html>",
    R"(<html lang="en">)",
    "<head>",
    R"(<meta charset="utf-8">)",
    R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
    R"(style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">)",
    R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"};
constexpr View kBodyStart = "</head><body>";
constexpr View kBodyEnd = "</body></html>";

struct Element {
  Kind kind;
  View open;
  View close;
};

// Blocks that hold just a line.
constexpr std::array<Element, 6> kElements = {{{Kind::kTitle, "<h1>", "</h1>"},
                                               {Kind::kSection, "<h2>", "</h2>"},
                                               {Kind::kHeading, "<h3>", "</h3>"},
                                               {Kind::kParagraph, "<p>", "</p>"},
                                               {Kind::kQuote, R"(<p class="quote">)", "</p>"},
                                               {Kind::kItem, "<li>", "</li>"}}};

// The elements that wrap consecutive blocks of one kind.
constexpr std::array<Element, 3> kWrappers = {{{Kind::kQuote, "<blockquote>", "</blockquote>"},
                                               {Kind::kItem, "<ul>", "</ul>"},
                                               {Kind::kRow, "<table>", "</table>"}}};

std::string Escape(View text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#10;"}});
}

std::string CiteLink(View cite) {
  return absl::StrCat(R"(<a href="#claim-)", cite.substr(1, cite.size() - 2), "\">", cite, "</a>");
}
std::string ClaimOpen(View tag) { return absl::StrCat("<", tag, R"( class="claim" id="claim-)"); }
std::string ClaimClose(View tag, size_t ref) {
  return absl::StrCat(R"(<sup><a href="#source-)", ref, "\">[", ref, "]</a></sup></", tag, ">");
}
constexpr View kFootnoteOpen = R"(<p class="source" id="note-)";
constexpr View kRowOpen = R"(<tr id="source-)";

// A narrow screen shows the label in place of the column's heading.
std::string CellOpen(const std::vector<Line>& columns, size_t index) {
  return absl::StrCat(R"(<td data-label=")",
                      index < columns.size() ? Escape(Flatten(columns[index])) : "", "\">");
}

// Consumes `open`, a claim's number and the end of the tag, and returns the number. Returns zero
// and consumes nothing if they are not there.
size_t ConsumeTag(View& text, View open) {
  View rest = text;
  const size_t ref = absl::ConsumePrefix(&rest, open) ? ConsumeRef(rest) : 0;
  if (ref == 0 || !absl::ConsumePrefix(&rest, "\">")) return 0;
  text = rest;
  return ref;
}

// Takes an element from the start of `text`, and gives its content.
std::optional<View> ConsumeElement(View& text, View open, View close) {
  const size_t end = absl::StartsWith(text, open) ? text.find(close, open.size()) : View::npos;
  if (end == View::npos) return std::nullopt;
  const View content = text.substr(open.size(), end - open.size());
  text.remove_prefix(end + close.size());
  return content;
}

std::string Unescape(View html, bool& foreign) {
  std::string text = absl::StrReplaceAll(
      html, {{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&#10;", "\n"}});
  foreign = foreign || Escape(text) != html;
  return text;
}

Line ReadHtmlLine(View html, bool& foreign) {
  Line line;
  while (!html.empty()) {
    View link = html;
    const Span cite = Cite(ConsumeTag(link, R"(<a href="#claim-)"));
    if (absl::ConsumePrefix(&html, CiteLink(cite.text))) {
      line.push_back(cite);
    } else if (const std::optional<View> code = ConsumeElement(html, "<code>", "</code>")) {
      line.push_back({Span::Kind::kCode, Unescape(*code, foreign)});
    } else if (const std::optional<View> strong = ConsumeElement(html, "<strong>", "</strong>")) {
      line.push_back(Strong(Unescape(*strong, foreign)));
    } else {
      // After an unknown tag, the line is foreign and its parts no longer matter.
      const size_t end = html[0] == '<' ? html.size() : std::min(html.find('<'), html.size());
      line.push_back(Words(Unescape(html.substr(0, end), foreign)));
      html.remove_prefix(end);
    }
  }
  return line;
}

std::optional<Block> ReadClaim(View line) {
  for (const View tag : {"p", "pre"}) {
    View html = line;
    Block claim = {.kind = Kind::kClaim, .ref = ConsumeTag(html, ClaimOpen(tag))};
    if (claim.ref == 0 || !absl::ConsumeSuffix(&html, ClaimClose(tag, claim.ref))) continue;
    claim.body = Unescape(html, claim.foreign);
    return claim;
  }
  return std::nullopt;
}

std::optional<Block> ReadHtmlRow(View html, const std::vector<Line>& columns) {
  const bool heads = Unwrap(html, "<thead><tr>", "</tr></thead>");
  Block row = {heads ? Kind::kColumns : Kind::kRow};
  if (!heads) {
    row.ref = ConsumeTag(html, kRowOpen);
    if (row.ref == 0 || !absl::ConsumeSuffix(&html, "</tr>")) return std::nullopt;
  }
  while (const std::optional<View> cell =
             heads ? ConsumeElement(html, "<th>", "</th>")
                   : ConsumeElement(html, CellOpen(columns, row.cells.size()), "</td>")) {
    row.cells.push_back(ReadHtmlLine(*cell, row.foreign));
  }
  if (!html.empty() || row.cells.empty()) return std::nullopt;
  // A footnote's link must lead to the row that shows its number.
  if (!heads && Flatten(row.cells[0]) != Cite(row.ref).text) row.foreign = true;
  return row;
}

Block ReadHtmlBlock(View html, const std::vector<Line>& columns) {
  if (std::optional<Block> claim = ReadClaim(html)) return *std::move(claim);
  if (std::optional<Block> row = ReadHtmlRow(html, columns)) return *std::move(row);
  Block block = {.kind = Kind::kFootnote, .ref = ConsumeTag(html, kFootnoteOpen)};
  if (block.ref == 0 || !absl::ConsumeSuffix(&html, "</p>")) {
    const auto* element = std::ranges::find_if(
        kElements, [&html](const Element& one) { return Unwrap(html, one.open, one.close); });
    if (element == kElements.end()) {
      return {.kind = Kind::kParagraph, .line = {Words(html)}, .foreign = true};
    }
    block.kind = element->kind;
  }
  const size_t body_at = std::min(html.find("<pre>"), html.size());
  if (View body = html.substr(body_at);
      block.kind == Kind::kItem && Unwrap(body, "<pre>", "</pre>")) {
    block.body = Unescape(body, block.foreign);
    html = html.substr(0, body_at);
  }
  block.line = ReadHtmlLine(html, block.foreign);
  return block;
}

// Whether the line is part of the page around the blocks.
bool IsFrame(View line) {
  if (View title = line; Unwrap(title, "<title>", "</title>")) {
    return !absl::StrContains(title, '<');
  }
  const auto wraps = [line](const Element& one) { return line == one.open || line == one.close; };
  return line.empty() || line == kBodyStart || line == kBodyEnd ||
         std::ranges::find(kHead, line) != kHead.end() || std::ranges::any_of(kWrappers, wraps) ||
         (Unwrap(line, "<style>", "</style>") && line == kStyle);
}

}  // namespace

Document FromHtml(absl::string_view text) {
  Document document;
  std::vector<Line> columns;
  for (const View line : absl::StrSplit(text, '\n')) {
    if (IsFrame(line)) continue;
    const Block& block = document.blocks.emplace_back(ReadHtmlBlock(line, columns));
    if (block.kind == Kind::kColumns) columns = block.cells;
  }
  return document;
}

}  // namespace sandy::report::format1
