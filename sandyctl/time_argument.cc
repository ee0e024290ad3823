#include "sandyctl/time_argument.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy::ctl {

absl::StatusOr<absl::Time> ParseTimeArgument(absl::string_view text, absl::Time now) {
  constexpr std::array<std::pair<const char*, int64_t>, 4> kUnits = {
      {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  for (const auto& [suffix, seconds] : kUnits) {
    absl::string_view digits = text;
    if (uint32_t count = 0; absl::ConsumeSuffix(&digits, suffix) &&
                            std::ranges::all_of(digits, absl::ascii_isdigit) &&
                            absl::SimpleAtoi(digits, &count)) {
      return now - absl::Seconds(seconds * count);
    }
  }
  // Abseil also takes "infinite-past", and years of any length.
  const bool starts_with_year = text.find_first_not_of("0123456789") == 4;
  const std::string joined = absl::StrReplaceAll(text, {{" ", "T"}});
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M%Ez",
                             "%Y-%m-%dT%H:%M:%E*S", absl::RFC3339_full}) {
    if (absl::Time time; starts_with_year && absl::ParseTime(format, joined, &time, nullptr))
      return time;
  }
  return absl::InvalidArgumentError(
      Quote(text) + " is not a time; write 15m, 2h, 7d, 2026-01-31 or 2026-01-31T08:00:00Z");
}

}  // namespace sandy::ctl
