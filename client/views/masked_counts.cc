#include "client/views/masked_counts.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMostActionsInText = 10;

}  // namespace

void MaskedCounts::Add(const std::string& action, uint64_t count) {
  if (count == 0) return;
  const auto known =
      std::ranges::find_if(counts_, [&](const auto& one) { return one.first == action; });
  if (known == counts_.end()) {
    counts_.emplace_back(action, count);
  } else {
    known->second += count;
  }
}

void MaskedCounts::AddTo(Json& result) const {
  for (const auto& [action, count] : counts_) result["masked"][action] = count;
}

std::string MaskedCounts::ToText() const {
  uint64_t total = 0;
  std::string list;
  for (size_t i = 0; i < counts_.size(); ++i) {
    const auto& [action, count] = counts_[i];
    total += count;
    if (i >= kMostActionsInText) continue;
    absl::StrAppend(&list, i == 0 ? "" : ", ", Printable(action), " (", count, ")");
  }
  if (total == 0) return "";
  if (counts_.size() > kMostActionsInText) {
    absl::StrAppend(&list, ", and ", counts_.size() - kMostActionsInText, " more");
  }
  return absl::StrCat("masked ", total, total == 1 ? " secret value: " : " secret values: ", list);
}

}  // namespace sandy::client
