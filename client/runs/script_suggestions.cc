#include "client/runs/script_suggestions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "lib/base/script_name.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxNearNames = 5;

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

std::vector<std::string> NearNames(absl::string_view asked, const std::vector<std::string>& names) {
  const std::string wanted = ScriptSlug(asked.substr(0, kMaxScriptNameBytes));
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

absl::Status SuggestScripts(const Daemon& daemon, const std::string& asked, absl::Status status) {
  if (!absl::IsNotFound(status) || status.message() != ScriptNotFound(asked)) return status;
  std::vector<std::string> names;
  if (const absl::StatusOr<v1::ListScriptsResponse> listed = daemon.ListScripts(); listed.ok()) {
    for (const v1::CachedScript& script : listed->scripts()) names.push_back(script.name());
  }
  const std::vector<std::string> near = NearNames(asked, names);
  return absl::NotFoundError(absl::StrCat(
      status.message(), ". ",
      near.empty() ? "Search with documentType \"script\", or use `sandyctl cache list`"
                   : "Did you mean " + absl::StrJoin(near, ", ") + "?"));
}

}  // namespace sandy::client
