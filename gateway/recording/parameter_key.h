#pragma once

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/string_view.h>

namespace sandy::gateway {

// A key of a form or a query. "Filter.1.Value.2" has the parent "Filter.1." and the name "Value".
struct ParameterKey {
  absl::string_view parent;
  absl::string_view name;
};

inline ParameterKey SplitParameterKey(absl::string_view key) {
  while (true) {
    const size_t start = key.rfind('.') + 1;
    const absl::string_view last = key.substr(start);
    if (start == 0 || (last != "member" && !std::ranges::all_of(last, absl::ascii_isdigit))) {
      return {key.substr(0, start), last};
    }
    key = key.substr(0, start - 1);
  }
}

}  // namespace sandy::gateway
