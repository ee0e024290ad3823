#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/approvals/escaping.h"

namespace sandy::approvals {

// Text in which only Sandy's own words start a line. It wraps lines itself, because a terminal
// would continue a long one at the margin. A line that continues another starts with ">".
class Page {
 public:
  static constexpr size_t kWidth = 80;

  // What was added, before it was wrapped: for a reader who is not at a terminal.
  struct Row {
    enum Kind : uint8_t { kHeading, kField, kQuoted };
    Kind kind;
    std::string text;
    std::string label;  // Only a field has one.
  };

  // Sandy's own words, which fit on a line.
  void AddHeading(absl::string_view words);
  // "label:    value". Adds nothing for an empty value.
  void AddField(absl::string_view label, absl::string_view escaped);
  // One line, after a bar.
  void AddQuoted(absl::string_view escaped);
  // Escapes each line of `bytes`, keeps its indentation, and adds it after a bar.
  void AddQuotedLines(absl::string_view bytes, Cautions& cautions);

  const std::string& text() const { return text_; }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  void AddWrapped(std::string margin, absl::string_view escaped);

  std::string text_;
  std::vector<Row> rows_;
};

}  // namespace sandy::approvals
