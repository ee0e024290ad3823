// Writes the blocks of a report in Markdown or HTML. Split finds the same blocks in the file again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/report/exhibit.h"

namespace sandy::report {

enum class Format { kMarkdown, kHtml };

// What comes before and after some blocks, or inside one block, before and after its content.
struct Frame {
  std::string open;
  std::string close;
};

// In HTML, a reader opens and closes a box.
enum class Fold { kClosed, kOpen, kRepeat /* Closed, and not printed. */ };

// A claim's text, a quotation, or the last code in an item, as it was read back.
struct Quoted {
  size_t ref = 0;  // Zero unless it is a claim.
  std::string text;
};

class Markup {
 public:
  enum class Group { kList, kFinding, kChange, kFolded, kSources };

  static const Markup& Of(Format format);
  virtual ~Markup() = default;

  // Each of these is one block, or empty if the format needs none.
  virtual std::vector<std::string> Opening(View title) const = 0;
  virtual std::string Closing() const = 0;
  virtual Frame FrameOf(Group group, size_t number) const = 0;
  virtual std::string Heading(int level, const Line& line) const = 0;
  virtual std::string Header(const std::vector<Line>& lines) const = 0;
  virtual std::string Paragraph(const Line& line) const = 0;
  virtual std::string Aside(const Line& line) const = 0;
  virtual std::string Warning(const Line& line) const = 0;
  virtual std::string Item(const Line& line) const = 0;
  virtual std::string Quotation(const Verbatim& lines) const = 0;
  virtual std::string Claim(size_t ref, View text, bool is_withdrawn) const = 0;
  virtual std::string Footnote(size_t ref, const Line& line) const = 0;
  virtual std::string Columns(const std::vector<std::string>& names) const = 0;
  virtual std::string Row(size_t ref, const std::vector<Line>& cells) const = 0;

  // A box is one block: a frame around some content.
  virtual Frame Box(const Line& label, Fold fold) const = 0;
  virtual Frame ProseBox() const = 0;
  virtual std::string Content(const Exhibit& exhibit) const = 0;
  // Whether this content stays inside its box, hides nothing, and runs and loads nothing.
  virtual bool IsContained(View content) const = 0;

  // These take any bytes. The last two are lenient, so compare what is written from their result.
  virtual std::vector<View> Split(View file) const = 0;
  virtual std::optional<std::string> ReadTitle(View block) const = 0;
  virtual std::optional<Quoted> ReadQuoted(View block) const = 0;
};

const Markup& MarkdownMarkup();
const Markup& HtmlMarkup();

inline const Markup& Markup::Of(Format format) {
  return format == Format::kHtml ? HtmlMarkup() : MarkdownMarkup();
}

// Where a citation leads, before the finding's number.
inline constexpr View kFindingAnchor = "#finding-";

}  // namespace sandy::report
