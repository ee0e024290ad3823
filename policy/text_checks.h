// Checks on the text of a policy's fields that several blocks share.
#pragma once

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

namespace sandy::policy {

// Whether `text` is not empty, and has only ASCII letters, digits and the given punctuation.
inline bool IsMadeOf(absl::string_view text, absl::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  });
}

inline bool IsAbsolute(const std::string& path) {
  return absl::StartsWith(path, "/") && !absl::StrContains(path, '\0');
}

}  // namespace sandy::policy
