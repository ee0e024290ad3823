#include "guides/guides.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy::guides {
namespace {

constexpr auto kGuides = std::to_array<Guide>({
#include "guides.inc"
});

constexpr size_t kMaxComparedBytes = 200;
constexpr size_t kNearCount = 3;

// The share of their three-letter pieces that two paths have in common. Unlike an edit distance, it
// finds a guide from its file name alone.
double Likeness(absl::string_view asked, absl::string_view known) {
  const std::string a = absl::AsciiStrToLower(asked.substr(0, kMaxComparedBytes));
  const std::string b = absl::AsciiStrToLower(known);
  double shared = 0;
  for (size_t i = 0; i + 3 <= a.size(); ++i) shared += absl::StrContains(b, a.substr(i, 3)) ? 1 : 0;
  return shared / static_cast<double>(a.size() + b.size());
}

absl::string_view PathOf(absl::string_view uri) { return absl::StripPrefix(uri, kScheme); }

}  // namespace

std::span<const Guide> All() { return kGuides; }

absl::StatusOr<Guide> Find(absl::string_view uri) {
  std::vector<const char*> near;
  for (const Guide& guide : kGuides) {
    if (PathOf(guide.uri) == PathOf(uri)) return guide;
    near.push_back(guide.uri);
  }
  std::ranges::stable_sort(near, std::greater(), [uri](const char* known) {
    return Likeness(PathOf(uri), PathOf(known));
  });
  near.resize(kNearCount);
  return absl::NotFoundError(absl::StrCat("there is no guide at ", Quote(uri), "; the nearest are ",
                                          absl::StrJoin(near, ", ")));
}

const char* MimeType(const Guide& guide) {
  if (absl::EndsWith(guide.uri, ".md")) return "text/markdown";
  return absl::EndsWith(guide.uri, ".json") ? "application/json" : "text/plain";
}

}  // namespace sandy::guides
