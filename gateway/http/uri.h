#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::gateway {

// A decoded member of a query or a form.
struct Parameter {
  std::string key;
  std::string value;
};
using Query = std::vector<Parameter>;

// Escapes all but RFC 3986's unreserved characters, in upper-case hex.
std::string PercentEncode(absl::string_view text);

// Nothing if an escape is malformed. A plus sign stays a plus sign.
std::optional<std::string> PercentDecode(absl::string_view text);

std::optional<Query> ParseQuery(absl::string_view text);

// Keeps the order, and escapes everything that two parsers could read differently.
std::string FormatQuery(const Query& query);

}  // namespace sandy::gateway
