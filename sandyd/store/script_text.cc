#include "sandyd/store/script_text.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxNearNames = 5;

std::string Slug(absl::string_view text) {
  std::string spaced = absl::AsciiStrToLower(absl::StripSuffix(text, ".ts"));
  std::ranges::replace_if(
      spaced, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); }, ' ');
  return absl::StrJoin(absl::StrSplit(spaced, ' ', absl::SkipEmpty()), "-");
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1] ? 1 : 0)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

absl::StatusOr<CacheName> CacheName::Parse(absl::string_view given) {
  if (given.size() <= kMaxNameBytes && Printable(given) == given) {
    if (const std::string slug = Slug(given); !slug.empty()) return CacheName(given, slug + ".ts");
  }
  return absl::InvalidArgumentError(absl::StrCat("invalid scriptName ", Quote(given),
                                                 ": use words such as \"list-pods\", in at ",
                                                 "most ", kMaxNameBytes, " bytes"));
}

std::vector<std::string> NearNames(absl::string_view asked, const std::vector<std::string>& names) {
  const std::string wanted = Slug(asked.substr(0, kMaxNameBytes));
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& name : names) {
    const absl::string_view stem = absl::StripSuffix(name, ".ts");
    const size_t distance = EditDistance(wanted, stem);
    if (distance <= std::max<size_t>(2, wanted.size() / 3) || absl::StrContains(stem, wanted) ||
        absl::StrContains(wanted, stem)) {
      ranked.emplace_back(distance, name);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> near;
  for (size_t i = 0; i < std::min(ranked.size(), kMaxNearNames); ++i) {
    near.push_back(ranked[i].second);
  }
  return near;
}

}  // namespace sandy
