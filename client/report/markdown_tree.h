// Markdown as cmark-gfm parses it.
#pragma once

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <memory>
#include <string>
#include <vector>

#include "client/report/line.h"

namespace sandy::report {

class MarkdownTree {
 public:
  // With `extensions`, it knows GitHub's tables, strikethrough and autolinks.
  MarkdownTree(View text, bool extensions);

  // Each node, after those inside it. So a caller may replace the nodes in this order.
  std::vector<cmark_node*> Nodes() const;
  size_t Depth() const;

  std::string RenderHtml() const;
  std::string RenderMarkdown() const;

 private:
  std::unique_ptr<cmark_parser, void (*)(cmark_parser*)> parser_;
  std::unique_ptr<cmark_node, void (*)(cmark_node*)> root_;
};

// cmark gives null for what a node does not have.
inline View OrEmpty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace sandy::report
