// A line of a report, whatever its format. Only a format knows what needs escaping in it.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::report {

using View = absl::string_view;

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

void Append(Line& line, const Line& more);

// Takes a claim's number from the start of `text`. Zero, with nothing taken, if none is there.
size_t ConsumeRef(absl::string_view& text);

// Takes `open` from the start of `text`, and `close` from its end, if both are there.
bool Unwrap(View& text, View open, View close);

// "1 gap" or "2 gaps".
std::string Counted(size_t count, View noun);

}  // namespace sandy::report
