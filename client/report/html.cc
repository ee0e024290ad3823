// One page that runs nothing and loads nothing. Each block is one line of the file.
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/report/containment.h"
#include "client/report/markup.h"
#include "client/report/style.h"
#include "lib/base/crypto.h"

namespace sandy::report {
namespace {

std::string EscapeHtml(View text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#10;"}});
}

std::string UnescapeHtml(View html) {
  return absl::StrReplaceAll(
      html, {{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&#10;", "\n"}});
}

// `tag` may have attributes.
std::string Element(View tag, View html) {
  return absl::StrCat("<", tag, ">", html, "</", tag.substr(0, tag.find(' ')), ">");
}

std::string ToHtml(const Line& line) {
  std::string out;
  for (const Span& span : line) {
    const std::string text = EscapeHtml(span.text);
    if (span.kind == Span::Kind::kStrong) {
      out += Element("strong", text);
    } else if (span.kind == Span::Kind::kCode) {
      out += Element("code", text);
    } else if (span.kind == Span::Kind::kCite) {
      out += Element(
          absl::StrCat("a href=\"", kFindingAnchor, text.substr(1, text.size() - 2), "\""), text);
    } else {
      out += text;
    }
  }
  return out;
}

std::string HtmlRow(View cell_tag, const std::vector<std::string>& cells) {
  std::string out;
  for (const std::string& cell : cells) out += Element(cell_tag, ToHtml({Text(cell)}));
  return Element("tr", out);
}

std::string HtmlTable(View tag, const Table& table) {
  std::string rows;
  for (const auto& row : table.rows) rows += HtmlRow("td", row);
  return Element(tag, Element("thead", HtmlRow("th", table.columns)) + Element("tbody", rows));
}

struct HtmlPiece {
  std::string operator()(const Line& line) const { return Element("p", ToHtml(line)); }
  std::string operator()(const Verbatim& lines) const {
    return Element("pre", EscapeHtml(lines.text));
  }
  std::string operator()(const Table& table) const { return HtmlTable("table", table); }
  std::string operator()(const Chart& chart) const {
    return ToSvg(chart) + HtmlTable(R"(table class="legend")", LegendOf(chart));
  }
  std::string operator()(const Bullets& list) const {
    std::string items;
    for (const Line& item : list.items) items += Element("li", ToHtml(item));
    return Element("ul", items);
  }
};

class Html final : public Markup {
 public:
  std::vector<std::string> Opening(View title) const override {
    const std::string text = ToHtml({Text(title)});
    return {"<!doctype html>\n",
            "<html lang=\"en\">\n",
            "<head>\n",
            "<meta charset=\"utf-8\">\n",
            absl::StrCat(R"(<meta http-equiv="Content-Security-Policy" )",
                         R"(content="default-src 'none'; style-src 'sha256-)",
                         absl::Base64Escape(absl::HexStringToBytes(Sha256Hex(kStyleSheet))),
                         "'; base-uri 'none'; form-action 'none'\">\n"),
            "<meta name=\"referrer\" content=\"no-referrer\">\n",
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
            Element("title", text) + "\n",
            Element("style", kStyleSheet) + "\n",
            "</head><body>\n",
            Element("h1", text) + "\n"};
  }
  std::string Closing() const override { return "</body></html>\n"; }

  Frame FrameOf(Group group, size_t number) const override {
    switch (group) {
      case Group::kList:
        return {"<ul>\n", "</ul>\n"};
      case Group::kFinding:
        return {absl::StrCat("<article id=\"", kFindingAnchor.substr(1), number, "\">\n"),
                "</article>\n"};
      case Group::kChange:
        return {"<article class=\"change\">\n", "</article>\n"};
      case Group::kFolded:
        return {absl::StrCat("<details><summary>Show ", Counted(number, "item"), "</summary>\n"),
                "</details>\n"};
      case Group::kSources:
        return {"<table class=\"sources\">\n", "</table>\n"};
    }
    return {};
  }

  std::string Heading(int level, const Line& line) const override {
    return Block(absl::StrCat("h", level), line);
  }
  std::string Header(const std::vector<Line>& lines) const override {
    return Element("header", Content({lines.begin(), lines.end()})) + "\n";
  }
  std::string Paragraph(const Line& line) const override { return Block("p", line); }
  std::string Aside(const Line& line) const override { return Block(R"(p class="aside")", line); }
  std::string Warning(const Line& line) const override {
    return Block(R"(p class="warning")", line);
  }
  std::string Item(const Line& line) const override { return Block("li", line); }
  std::string Quotation(const Verbatim& lines) const override { return HtmlPiece()(lines) + "\n"; }

  std::string Claim(size_t ref, View text, bool is_withdrawn) const override {
    const std::string tag =
        absl::StrCat(FitsOnLine(text) ? "p" : "pre", R"( class="claim" id="claim-)", ref, "\"");
    return Element(tag, is_withdrawn ? Element("del", EscapeHtml(text)) : EscapeHtml(text)) + "\n";
  }
  std::string Footnote(size_t /*ref*/, const Line& line) const override { return Aside(line); }

  std::string Columns(const std::vector<std::string>& names) const override {
    return Element("thead", HtmlRow("th", names)) + "\n";
  }
  std::string Row(size_t ref, const std::vector<Line>& cells) const override {
    std::string out = Element("td", ToHtml({Cite(ref)}));
    for (const Line& cell : cells) out += Element("td", ToHtml(cell));
    return Element("tr", out) + "\n";
  }

  Frame Box(const Line& label, Fold fold) const override {
    const View attribute = fold == Fold::kRepeat ? R"( class="repeat")" : "";
    return {absl::StrCat("<details", fold == Fold::kOpen ? " open" : attribute, ">",
                         Element("summary", ToHtml(label)), R"(<div class="exhibit">)"),
            "</div></details>\n"};
  }
  Frame ProseBox() const override { return {R"(<div class="prose">)", "</div>\n"}; }
  std::string Content(const Exhibit& exhibit) const override {
    std::string out;
    for (const auto& piece : exhibit) out += std::visit(HtmlPiece(), piece);
    return out;
  }
  bool IsContained(View content) const override { return IsContainedHtml(content); }

  std::vector<View> Split(View file) const override {
    std::vector<View> blocks;
    while (!file.empty()) {
      blocks.push_back(file.substr(0, std::min(file.find('\n'), file.size() - 1) + 1));
      file.remove_prefix(blocks.back().size());
    }
    return blocks;
  }

  std::optional<std::string> ReadTitle(View block) const override {
    if (!Unwrap(block, "<h1>", "</h1>\n")) return std::nullopt;
    return UnescapeHtml(block);
  }

  std::optional<Quoted> ReadQuoted(View block) const override {
    if (Unwrap(block, "<pre>", "</pre>\n")) return Quoted{0, UnescapeHtml(block)};
    if (const size_t end = block.rfind("</code>"); absl::StartsWith(block, "<li>")) {
      const View before = block.substr(0, end);
      return Quoted{0, UnescapeHtml(before.substr(before.rfind('>') + 1))};
    }
    if (!Unwrap(block, "<p ", "</p>\n") && !Unwrap(block, "<pre ", "</pre>\n")) return std::nullopt;
    if (!absl::ConsumePrefix(&block, R"(class="claim" id="claim-)")) return std::nullopt;
    const size_t ref = ConsumeRef(block);
    return Quoted{ref, UnescapeHtml(absl::StripPrefix(block, "\">"))};
  }

 private:
  static std::string Block(View tag, const Line& line) { return Element(tag, ToHtml(line)) + "\n"; }
};

}  // namespace

const Markup& HtmlMarkup() {
  static const Html markup;
  return markup;
}

}  // namespace sandy::report
