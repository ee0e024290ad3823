// Where a value ends in text of no known format.
#pragma once

#include <absl/strings/string_view.h>

namespace sandy::masking {

// A quotation mark at the start of `text`, with the backslashes that escape it; or an empty text.
absl::string_view LeadingQuote(absl::string_view text);

// What is between the quotation mark at the start of `text` and its partner, or the end of the
// line.
absl::string_view QuotedValue(absl::string_view text);

// Whether the quotation mark at the start of `text` seems to end a string and not to start one, as
// in {"prompt":"password:","user":"ada"} or print("password=" + password).
bool EndsString(absl::string_view text);

// A value in the middle of a line, up to a space or to what starts the next field.
absl::string_view InlineValue(absl::string_view text);

// The rest of the line, without a comment or a final separator.
absl::string_view LineValue(absl::string_view text);

}  // namespace sandy::masking
