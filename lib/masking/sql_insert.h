#pragma once

#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::masking {

// For a column of INSERT INTO t (user, password) VALUES ('ada', '...'), gives its text in each row.
// `before` and `after` are what surrounds the column's name.
std::vector<absl::string_view> InsertedValues(absl::string_view before, absl::string_view after);

}  // namespace sandy::masking
