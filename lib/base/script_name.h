// What sandyd and its clients agree on about the names of cached scripts.
#pragma once

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy {

inline constexpr size_t kMaxScriptNameBytes = 128;

// The name in lower case and without ".ts", with a hyphen for each run of non-alphanumeric ASCII.
inline std::string ScriptSlug(absl::string_view text) {
  std::string spaced = absl::AsciiStrToLower(absl::StripSuffix(text, ".ts"));
  std::ranges::replace_if(
      spaced, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); }, ' ');
  return absl::StrJoin(absl::StrSplit(spaced, ' ', absl::SkipEmpty()), "-");
}

// The message of sandyd's NOT_FOUND error for a cached script. A client adds advice to it.
inline std::string ScriptNotFound(absl::string_view name) {
  return absl::StrCat("Cached ", Quote(name), " not found");
}

}  // namespace sandy
