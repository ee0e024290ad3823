#pragma once

#include <fnmatch.h>

#include <string>

namespace sandy::policy {

// `*` matches any run of characters. Validation admits no other character that fnmatch would treat
// specially. A text with a NUL in it matches nothing.
inline bool MatchesWildcard(const std::string& pattern, const std::string& text) {
  return text.find('\0') == std::string::npos && fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace sandy::policy
