// A report of format 1 as blocks of text, as it is read back from Markdown or HTML.
#pragma once

#include <string>
#include <vector>

#include "client/report/line.h"

namespace sandy::report::format1 {

struct Block {
  enum class Kind {
    kTitle,
    kSection,
    kHeading,  // Of a task or a run.
    kParagraph,
    kQuote,
    kItem,      // `line`, and maybe a `body` below it.
    kClaim,     // `ref` and `body`.
    kFootnote,  // `ref` and `line`.
    kColumns,   // `cells`.
    kRow,       // `ref`, and `cells` of which the first cites it.
  };
  Kind kind;
  Line line;
  size_t ref = 0;
  std::string body;  // Untrusted lines, with no control character but newline and tab.
  std::vector<Line> cells;
  bool foreign = false;  // It was read from markup that Sandy does not write.
};

struct Document {
  std::vector<Block> blocks;
};

// These accept any bytes and drop nothing: unknown markup becomes a paragraph marked `foreign`.
Document FromMarkdown(absl::string_view text);
Document FromHtml(absl::string_view text);

}  // namespace sandy::report::format1
