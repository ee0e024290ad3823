#pragma once

#include <map>
#include <string>

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::client {

// The keys of `named`, for an error that lists the choices: `"a", "b"`, or "none".
template <typename Value>
std::string ListNames(const std::map<std::string, Value>& named) {
  constexpr size_t kMaxListed = 40;
  std::string list;
  size_t listed = 0;
  for (const auto& entry : named) {
    if (listed == kMaxListed) return absl::StrCat(list, " and ", named.size() - listed, " more");
    absl::StrAppend(&list, listed++ > 0 ? ", " : "", Quote(entry.first));
  }
  return named.empty() ? "none" : list;
}

}  // namespace sandy::client
