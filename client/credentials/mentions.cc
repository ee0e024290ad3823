#include "client/credentials/mentions.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "policy/languages.h"

namespace sandy::client {
namespace {

bool ContinuesName(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; }

// `text` starts and ends with a newline, so every match has a character on each side.
bool HasWholeWord(absl::string_view text, const std::string& name) {
  const absl::string_view inner = text.substr(0, text.size() - 1);
  for (size_t at = 1; (at = inner.find(name, at)) != absl::string_view::npos; ++at) {
    // In "${1:-prod}", the dash is the shell's.
    const bool starts = !ContinuesName(text[at - 1]) || absl::EndsWith(text.substr(0, at), ":-");
    if (starts && !ContinuesName(text[at + name.size()])) return true;
  }
  return false;
}

}  // namespace

Mentions::Mentions(const v1::StartRunRequest& request) {
  const auto language = request.has_snippet()
                            ? policy::LanguageFromName(request.snippet().language())
                            : policy::LanguageOfScript(request.script());
  if (language.value_or(v1::TYPESCRIPT) == v1::TYPESCRIPT) return;
  absl::StrAppend(&text_, request.snippet().code(), "\n");
  for (const v1::SourceFile& file : request.files()) {
    if (file.path() == request.script()) absl::StrAppend(&text_, file.content(), "\n");
  }
  for (const std::string& argument : request.args()) absl::StrAppend(&text_, argument, "\n");
}

Mentions Mentions::InAllCode(const v1::StartRunRequest& request) {
  Mentions all;
  absl::StrAppend(&all.text_, request.snippet().code(), "\n", request.snippet().tests(), "\n");
  for (const v1::SourceFile& file : request.files()) {
    absl::StrAppend(&all.text_, file.content(), "\n");
  }
  for (const std::string& argument : request.args()) absl::StrAppend(&all.text_, argument, "\n");
  return all;
}

bool Mentions::Concern(absl::string_view word) const {
  return absl::StrContains(absl::AsciiStrToLower(text_), word);
}

std::vector<std::string> Mentions::Among(const std::vector<std::string>& names, size_t most) const {
  std::vector<std::string> found;
  for (const std::string& name : names) {
    const bool is_new = !name.empty() && std::ranges::count(found, name) == 0;
    if (found.size() < most && is_new && HasWholeWord(text_, name)) found.push_back(name);
  }
  return found;
}

}  // namespace sandy::client
