// A terminal's colour codes, such as ESC [1;32m, which logs put around names and values.
#pragma once

#include <absl/strings/match.h>
#include <absl/strings/string_view.h>
#include <absl/strings/strip.h>

#include "lib/masking/bytes.h"

namespace sandy::masking {

inline constexpr ByteSet kColourNumbers("0123456789;", /*alphanumeric=*/false);
inline constexpr size_t kMaxColourBytes = 32;

// `text` without the codes at its start. ESC may be written as JSON does.
inline absl::string_view SkipColours(absl::string_view text) {
  while (true) {
    absl::string_view rest = text;
    if (!absl::ConsumePrefix(&rest, "\x1B[") && !absl::ConsumePrefix(&rest, "\\u001b["))
      return text;
    rest.remove_prefix(kColourNumbers.Span(rest));
    if (!absl::ConsumePrefix(&rest, "m")) return text;
    text = rest;
  }
}

inline bool EndsInColour(absl::string_view text) {
  if (!absl::ConsumeSuffix(&text, "m")) return false;
  for (size_t size = 0; size < kMaxColourBytes && !text.empty() && kColourNumbers.Has(text.back());
       ++size) {
    text.remove_suffix(1);
  }
  return absl::EndsWith(text, "\x1B[") || absl::EndsWith(text, "\\u001b[");
}

}  // namespace sandy::masking
