// A report as blocks of text, whatever its format. Each format writes these and reads them back,
// and only a format knows what needs escaping in it.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::report {

struct Span {
  enum class Kind { kWords, kStrong, kText, kCode, kCite };
  Kind kind;
  std::string text;
};
using Line = std::vector<Span>;

// Sandy's own words, which hold no markup of any format.
Span Words(absl::string_view words);
Span Strong(absl::string_view words);
// Untrusted bytes, shown as prose or as an identifier. Each is escaped to fit on one line.
Span Text(absl::string_view bytes);
Span Code(absl::string_view bytes);
// "[3]", which leads to that claim where the format allows.
Span Cite(size_t ref);

// Whether Text and Code leave this as it is.
bool FitsOnLine(absl::string_view text);

// What a reader sees.
std::string Flatten(const Line& line);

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

std::string ToMarkdown(const Document& document);
std::string ToHtml(const Document& document);

// These accept any bytes and drop nothing: unknown markup becomes a paragraph marked `foreign`.
Document FromMarkdown(absl::string_view text);
Document FromHtml(absl::string_view text);

// Takes a claim's number from the start of `text`. Zero, with nothing taken, if none is there.
size_t ConsumeRef(absl::string_view& text);

}  // namespace sandy::report
