#include "policy/aws_access.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"

namespace sandy::policy {
namespace {

std::optional<AwsLevel> ParseLevel(absl::string_view word) {
  if (word == "read") return AwsLevel::kRead;
  if (word == "secret") return AwsLevel::kSecret;
  if (word == "write") return AwsLevel::kWrite;
  if (word == "unknown") return AwsLevel::kUnknown;
  if (word == "unsigned") return AwsLevel::kUnsigned;
  if (word == "credentials") return AwsLevel::kCredentials;
  return std::nullopt;
}

absl::Status Damaged(absl::string_view why) {
  return absl::FailedPreconditionError(
      absl::StrCat("the image's AWS access table is damaged: ", why,
                   "; rebuild it with `sandyctl image create --force`"));
}

}  // namespace

absl::StatusOr<AwsAccessTable> AwsAccessTable::Parse(absl::string_view text) {
  if (!absl::ConsumeSuffix(&text, "\n")) return Damaged("it is cut short");
  AwsAccessTable table;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::pair<absl::string_view, absl::string_view> words =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    const std::optional<AwsLevel> level = ParseLevel(words.second);
    if (!level || !absl::StrContains(words.first, ':')) return Damaged("it has " + Quote(line));
    // If two names differ only in case, keep the stricter level.
    const auto [entry, added] = table.levels_.emplace(absl::AsciiStrToLower(words.first), *level);
    if (!added) entry->second = std::max(entry->second, *level);
  }
  return table;
}

AwsLevel AwsAccessTable::Level(absl::string_view action) const {
  const auto found = levels_.find(absl::AsciiStrToLower(action));
  return found == levels_.end() ? AwsLevel::kUnknown : found->second;
}

}  // namespace sandy::policy
