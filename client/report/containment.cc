#include "client/report/containment.h"

#include <re2/re2.h>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/report/markdown_tree.h"
#include "client/report/markup.h"
#include "lib/base/limits.h"

namespace sandy::report {
namespace {

constexpr size_t kMaxBoxDepth = 32;
constexpr size_t kMaxParsedBoxBytes = 1 * kMiB;

// None of these is ever around a box, so no end tag inside a box can close it.
bool IsAllowedTag(View tag) {
  static const RE2 allowed(
      R"re(p|h[3-5]|ul|ol( start="\d+")?|li|blockquote|pre|code|em|strong|del)re"
      R"re(|a href="((?i:https?)://[^"<\s]*|#finding-\d+)")re"
      R"re(|table( class="legend")?|thead|tbody|tr|t[hd]( align="(left|center|right)")?)re"
      R"re(|svg viewBox="0 0 720 240" role="img" aria-label="Values over time")re"
      R"re(|text x="\d+" y="\d+" text-anchor="(start|middle|end)")re"
      R"re(|polyline class="(grid|s[1-6])" points="[\d, ]*")re");
  return RE2::FullMatch({tag.data(), tag.size()}, allowed);
}

size_t DefinitionMarks(View text) {
  size_t count = 0;
  for (size_t at = text.find("]:"); at != View::npos; at = text.find("]:", at + 1)) ++count;
  return count;
}

bool IsAllowedNode(cmark_node* node) {
  switch (cmark_node_get_type(node)) {
    case CMARK_NODE_HTML_BLOCK:
    case CMARK_NODE_HTML_INLINE:
    case CMARK_NODE_IMAGE:
      return false;
    case CMARK_NODE_HEADING:
      return cmark_node_get_heading_level(node) >= 3;
    case CMARK_NODE_LINK:
      return IsSafeLink(OrEmpty(cmark_node_get_url(node))) &&
             OrEmpty(cmark_node_get_title(node)).empty();
    case CMARK_NODE_CODE_BLOCK: {
      // Viewers draw a diagram for some languages.
      const View language = OrEmpty(cmark_node_get_fence_info(node));
      return language.empty() || language == "text";
    }
    default:
      return true;
  }
}

// The definition of a link or a footnote applies to the whole file, and leaves no node. So "]:"
// may appear only in code.
bool ParsesSafely(View content, bool extensions) {
  const MarkdownTree tree(content, extensions);
  size_t marks_in_code = 0;
  for (cmark_node* node : tree.Nodes()) {
    if (!IsAllowedNode(node)) return false;
    const cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_CODE || type == CMARK_NODE_CODE_BLOCK) {
      marks_in_code += DefinitionMarks(OrEmpty(cmark_node_get_literal(node)));
    }
  }
  return marks_in_code == DefinitionMarks(content) && tree.Depth() <= kMaxBoxDepth;
}

}  // namespace

bool IsSafeLink(View url) {
  if (absl::ConsumePrefix(&url, kFindingAnchor)) return ConsumeRef(url) != 0 && url.empty();
  return absl::StartsWithIgnoreCase(url, "https://") || absl::StartsWithIgnoreCase(url, "http://");
}

bool IsContainedHtml(View content) {
  std::vector<View> open;
  for (size_t start = content.find('<'); start != View::npos; start = content.find('<')) {
    const size_t end = content.find('>', start);
    if (end == View::npos) return false;
    View tag = content.substr(start + 1, end - start - 1);
    content.remove_prefix(end + 1);
    if (absl::ConsumePrefix(&tag, "/")) {
      if (open.empty() || open.back() != tag) return false;
      open.pop_back();
    } else if (tag != "br /" && tag != "hr /") {
      if (!IsAllowedTag(tag) || open.size() == kMaxBoxDepth) return false;
      open.push_back(tag.substr(0, tag.find(' ')));
    }
  }
  return open.empty();
}

bool IsContainedMarkdown(View content) {
  if (content.size() > kMaxParsedBoxBytes || !absl::EndsWith(content, "\n")) return false;
  for (const View line : absl::StrSplit(content.substr(0, content.size() - 1), '\n')) {
    if (!absl::StartsWith(line, ">")) return false;
  }
  // A table's cells can cut a code span in two, so viewers with and without tables may disagree.
  return ParsesSafely(content, /*extensions=*/true) && ParsesSafely(content, /*extensions=*/false);
}

}  // namespace sandy::report
