#include "lib/base/names.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr size_t kMaxNameBytes = 64;

bool IsLetters(absl::string_view word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_islower);
}

bool IsDigits(absl::string_view word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

bool IsSessionWord(absl::string_view word) {
  return IsLetters(word.substr(0, 1)) && std::ranges::all_of(word, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c);
         });
}

}  // namespace

absl::StatusOr<SessionName> SessionName::Parse(absl::string_view text) {
  if (text.size() <= kMaxNameBytes) {
    const std::vector<absl::string_view> words = absl::StrSplit(text, '-');
    if (words.size() >= 2 && std::ranges::all_of(words, IsSessionWord)) return SessionName(text);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("invalid session name ", Quote(text),
                   ": use two or more lower-case words joined by hyphens, ",
                   "such as \"calm-otter-ridge\", in at most ", kMaxNameBytes, " characters"));
}

absl::StatusOr<ScriptPath> ScriptPath::Parse(absl::string_view text) {
  const auto invalid = [text](absl::string_view reason) {
    return absl::InvalidArgumentError(
        absl::StrCat("invalid script name ", Quote(text), ": ", reason));
  };
  const absl::string_view path = absl::StripPrefix(text, "./");
  if (path.empty()) return invalid("it is empty");
  if (path.size() > kMaxScriptPathBytes) {
    return invalid(absl::StrCat("it is longer than ", kMaxScriptPathBytes, " bytes"));
  }
  if (ToValidUtf8(path) != path || std::ranges::any_of(path, absl::ascii_iscntrl) ||
      absl::StrContains(path, '\\')) {
    return invalid("it must be UTF-8 text with no backslash or control character");
  }
  const std::vector<absl::string_view> parts = absl::StrSplit(path, '/');
  if (parts.size() > kMaxScriptPathDepth) {
    return invalid(absl::StrCat("it has more than ", kMaxScriptPathDepth, " components"));
  }
  for (const absl::string_view part : parts) {
    if (part.empty() || part == "." || part == "..") {
      return invalid(
          "it must be a relative path inside the session's scripts folder, with no \"..\"");
    }
  }
  return ScriptPath(path);
}

absl::StatusOr<ProfileName> ProfileName::Parse(absl::string_view text) {
  // To the SDK for JavaScript, "#" or ";" after any kind of space starts a comment. The section's
  // keys would then be taken for those of the section before it.
  const auto starts_comment = [](char before, char c) {
    return (c == '#' || c == ';') && !absl::ascii_isgraph(before);
  };
  if (!text.empty() && text.size() <= 4 * kMaxNameBytes && Printable(text) == text &&
      absl::StripAsciiWhitespace(text) == text &&
      std::ranges::adjacent_find(text, starts_comment) == text.end()) {
    return ProfileName(text);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "invalid profile name ", Quote(text), ": use at most ", 4 * kMaxNameBytes,
      " bytes, with no control character, no space at either end, and no # or ; after a space"));
}

absl::StatusOr<Region> Region::Parse(absl::string_view text) {
  if (text.size() <= kMaxNameBytes) {
    const std::vector<absl::string_view> words = absl::StrSplit(text, '-');
    if (words.size() >= 3 && words[0].size() >= 2 && words[0].size() <= 4 &&
        std::all_of(words.begin(), words.end() - 1, IsLetters) && IsDigits(words.back())) {
      return Region(text);
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("invalid region ", Quote(text), ": use an AWS region such as \"us-west-2\""));
}

}  // namespace sandy
