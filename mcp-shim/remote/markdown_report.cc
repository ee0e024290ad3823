#include "mcp-shim/remote/markdown_report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/report/markdown_tree.h"
#include "client/report/style.h"
#include "lib/base/limits.h"
#include "mcp-shim/remote/home.h"

namespace sandy::shim {
namespace {

// The parser's tree is many times the size of its text, and a shim has little memory.
constexpr size_t kMaxRenderedBytes = 2 * kMiB;

}  // namespace

absl::StatusOr<std::string> RenderMarkdownReport(int file, const std::string& title) {
  ASSIGN_OR_RETURN(const std::string markdown, ReadPiece(file, 0, kMaxRenderedBytes + 1));
  if (markdown.size() > kMaxRenderedBytes) {
    return absl::OutOfRangeError(
        "this report is too large to show here; download it from the list of your reports");
  }
  return absl::StrCat("<title>", absl::StrReplaceAll(title, {{"&", "&amp;"}, {"<", "&lt;"}}),
                      "</title><style>", report::kStyleSheet, "</style>\n",
                      report::MarkdownTree(markdown, /*extensions=*/true).RenderHtml());
}

}  // namespace sandy::shim
