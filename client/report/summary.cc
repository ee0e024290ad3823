#include "client/report/summary.h"

#include <re2/re2.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/report/containment.h"
#include "client/report/markdown_tree.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

constexpr size_t kMaxSummaryDepth = 20;

cmark_node* NewLiteral(cmark_node_type type, View text) {
  cmark_node* const node = cmark_node_new(type);
  cmark_node_set_literal(node, std::string(text).c_str());
  return node;
}

void PutBefore(cmark_node* place, cmark_node* node) {
  if (cmark_node_insert_before(place, node) == 0) cmark_node_free(node);
}

bool IsInLink(cmark_node* node) {
  while (node != nullptr && cmark_node_get_type(node) != CMARK_NODE_LINK) {
    node = cmark_node_parent(node);
  }
  return node != nullptr;
}

// Edits a tree until only the safe subset is left.
class Sanitizer {
 public:
  Sanitizer(size_t findings, Format format) : findings_(findings), format_(format) {}

  void Edit(const MarkdownTree& tree) const {
    for (cmark_node* node : tree.Nodes()) EditMarkup(node);
    for (cmark_node* node : tree.Nodes()) {
      if (cmark_node_get_type(node) == CMARK_NODE_TEXT) EditText(node);
    }
  }

 private:
  void EditMarkup(cmark_node* node) const {
    const cmark_node_type type = cmark_node_get_type(node);
    const View literal = OrEmpty(cmark_node_get_literal(node));
    const bool is_link = type == CMARK_NODE_LINK;
    if (type == CMARK_NODE_HEADING) {
      cmark_node_set_heading_level(node, std::clamp(cmark_node_get_heading_level(node) + 1, 3, 5));
    } else if (type == CMARK_NODE_HTML_BLOCK || type == CMARK_NODE_CODE_BLOCK) {
      cmark_node* const code = NewLiteral(CMARK_NODE_CODE_BLOCK, literal);
      // With a language it is fenced, and so cannot become part of a list before it.
      if (format_ == Format::kMarkdown) cmark_node_set_fence_info(code, "text");
      PutBefore(node, code);
      cmark_node_free(node);
    } else if (type == CMARK_NODE_HTML_INLINE) {
      PutBefore(node, NewLiteral(CMARK_NODE_TEXT, absl::StrReplaceAll(literal, {{"\n", " "}})));
      cmark_node_free(node);
    } else if (is_link && IsSafeLink(OrEmpty(cmark_node_get_url(node)))) {
      cmark_node_set_title(node, "");
    } else if (is_link || type == CMARK_NODE_IMAGE) {
      while (cmark_node* const child = cmark_node_first_child(node)) PutBefore(node, child);
      cmark_node_free(node);
    }
  }

  void EditText(cmark_node* node) const {
    // Citations, and the words that GitHub would make into a mention or a link to an issue.
    static const RE2 special(R"((\[\^?\d{1,5}(?:, ?\d{1,5})*\]|[\w.+-]*@[\w./-]*\w|#\d+|GH-\d+))");
    // An entity may have stood for a control character.
    const std::string text = Printable(OrEmpty(cmark_node_get_literal(node)));
    re2::StringPiece rest = text;
    const char* done = text.data();
    const bool is_linked = IsInLink(node);
    for (re2::StringPiece found; !is_linked && RE2::FindAndConsume(&rest, special, &found);) {
      const View match(found.data(), found.size());
      const std::vector<size_t> refs = RefsIn(match);
      if (refs.empty() && (match[0] == '[' || format_ == Format::kHtml)) continue;
      PutBefore(node, NewLiteral(CMARK_NODE_TEXT, View(done, match.data() - done)));
      done = rest.data();
      if (refs.empty()) PutBefore(node, NewLiteral(CMARK_NODE_CODE, match));
      for (const size_t ref : refs) {
        cmark_node* const link = cmark_node_new(CMARK_NODE_LINK);
        cmark_node_set_url(link, absl::StrCat(kFindingAnchor, ref).c_str());
        cmark_node_append_child(link, NewLiteral(CMARK_NODE_TEXT, Cite(ref).text));
        PutBefore(node, link);
      }
    }
    cmark_node_set_literal(node, done);
  }

  // Empty unless it cites only findings that exist.
  std::vector<size_t> RefsIn(View citation) const {
    std::vector<size_t> refs;
    if (!Unwrap(citation, "[", "]")) return refs;
    for (View number : absl::StrSplit(citation, absl::ByAnyChar("^, "), absl::SkipEmpty())) {
      refs.push_back(ConsumeRef(number));
      if (refs.back() == 0 || refs.back() > findings_) return {};
    }
    return refs;
  }

  const size_t findings_;
  const Format format_;
};

std::string InBlockQuote(View markdown) {
  std::string out;
  for (const View line : absl::StrSplit(absl::StripSuffix(markdown, "\n"), '\n')) {
    // cmark puts this comment between a list and what could be taken for more of it.
    if (absl::EndsWith(line, "<!-- end list -->")) continue;
    absl::StrAppend(&out, line.empty() ? ">" : "> ", line, "\n");
  }
  return out;
}

}  // namespace

std::string RenderSummary(View markdown, size_t findings, Format format) {
  const Markup& markup = Markup::Of(format);
  const std::string text = Displayable(markdown);
  if (const MarkdownTree tree(text, /*extensions=*/true); tree.Depth() <= kMaxSummaryDepth) {
    Sanitizer(findings, format).Edit(tree);
    std::string content = format == Format::kHtml
                              ? absl::StrReplaceAll(tree.RenderHtml(), {{"\n", "&#10;"}})
                              : InBlockQuote(tree.RenderMarkdown());
    // A link's address may still hold an entity for a control character.
    const bool is_clean = Displayable(content) == absl::StripAsciiWhitespace(content);
    if (!content.empty() && is_clean && markup.IsContained(content)) return content;
  }
  // What cannot be rendered safely is shown as it was typed.
  Exhibit typed;
  AddClipped(text, kMaxSummaryBytes, kMaxSummaryBytes, typed);
  return markup.Content(typed);
}

}  // namespace sandy::report
