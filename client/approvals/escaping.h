// Turns what a requester wrote into printable ASCII, from which the same bytes can be read back.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::approvals {

// What a reader could overlook or misread.
enum class Caution : uint8_t {
  kNonAscii,
  kControl,
  kBreak,
  kBlankRun,
  kRepeatedName,
  kUndecoded,
};
using Cautions = std::set<Caution>;

// Words that follow "has".
std::string Describe(Caution caution);

// Writes \\, \n, \r, \t, \u{202e} for a character outside ASCII, and \x1b for any other byte that
// is not printable. Spaces are escaped at either end, and in a long run: \x20 or \{300 spaces}.
// `delimiters` are those that surround the text where it is shown, and are escaped too.
std::string Escape(absl::string_view bytes, Cautions& cautions, absl::string_view delimiters = "");

// The length of the escape or character with which `escaped` starts.
size_t FirstUnitLength(absl::string_view escaped);

// Notes escapes that are still in `decoded`, and that a server might decode in its turn.
void NoteUndecoded(absl::string_view decoded, Cautions& cautions);

// Longer runs of spaces are shown as a count.
inline constexpr size_t kLongestSpaceRun = 24;

}  // namespace sandy::approvals
