#include "client/report/markdown_tree.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

namespace sandy::report {
namespace {

// The library keeps the characters that are special to its extensions in global tables, which it
// changes during each parse.
std::mutex& ParserMutex() {
  static std::mutex mutex;
  return mutex;
}

template <typename Visitor>
void WalkTree(cmark_node* root, const Visitor& visit) {
  const std::unique_ptr<cmark_iter, void (*)(cmark_iter*)> walk(cmark_iter_new(root),
                                                                cmark_iter_free);
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    cmark_node* const node = cmark_iter_get_node(walk.get());
    const bool is_entering = cmark_iter_get_event_type(walk.get()) == CMARK_EVENT_ENTER;
    if (is_entering || cmark_node_first_child(node) != nullptr) visit(node, is_entering);
  }
}

std::string TakeRendered(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, std::free);
  return owned.get();
}

}  // namespace

MarkdownTree::MarkdownTree(View text, bool extensions)
    : parser_(cmark_parser_new(CMARK_OPT_DEFAULT), cmark_parser_free),
      root_(nullptr, cmark_node_free) {
  const std::scoped_lock lock(ParserMutex());
  cmark_gfm_core_extensions_ensure_registered();
  for (const char* name : {"table", "strikethrough", "autolink"}) {
    if (extensions)
      cmark_parser_attach_syntax_extension(parser_.get(), cmark_find_syntax_extension(name));
  }
  cmark_parser_feed(parser_.get(), text.data(), text.size());
  root_.reset(cmark_parser_finish(parser_.get()));
  cmark_consolidate_text_nodes(root_.get());
}

std::vector<cmark_node*> MarkdownTree::Nodes() const {
  std::vector<cmark_node*> nodes;
  WalkTree(root_.get(), [&nodes](cmark_node* node, bool is_entering) {
    if (!is_entering || cmark_node_first_child(node) == nullptr) nodes.push_back(node);
  });
  return nodes;
}

size_t MarkdownTree::Depth() const {
  size_t depth = 0;
  size_t deepest = 0;
  WalkTree(root_.get(), [&](cmark_node* node, bool is_entering) {
    if (cmark_node_first_child(node) != nullptr) depth = is_entering ? depth + 1 : depth - 1;
    deepest = std::max(deepest, depth);
  });
  return deepest;
}

std::string MarkdownTree::RenderHtml() const {
  return TakeRendered(cmark_render_html(root_.get(), CMARK_OPT_DEFAULT,
                                        cmark_parser_get_syntax_extensions(parser_.get())));
}

std::string MarkdownTree::RenderMarkdown() const {
  return TakeRendered(cmark_render_commonmark(root_.get(), CMARK_OPT_DEFAULT, /*width=*/0));
}

}  // namespace sandy::report
