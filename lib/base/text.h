// Text that came from a user, a script or a server, made safe for where it goes next.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy {

// Replaces each byte that is not part of a well-formed UTF-8 sequence with U+FFFD.
std::string ToValidUtf8(absl::string_view bytes);

// The longest prefix of at most `max_bytes` that does not end inside a UTF-8 sequence.
absl::string_view Utf8Prefix(absl::string_view text, size_t max_bytes);

// One line of valid UTF-8, with control and bidirectional-override characters written as escapes.
std::string Printable(absl::string_view bytes);

// The same for many lines: newlines and tabs stay, CRLF becomes LF, and blank space at either end
// is dropped. Applying it again changes nothing.
std::string Displayable(absl::string_view bytes);

// Printable, in double quotes, and cut short if long: for naming bad input in an error.
std::string Quote(absl::string_view bytes);

// One word for a POSIX shell. It is quoted only if it needs to be.
std::string ShellQuote(absl::string_view word);

}  // namespace sandy
