// A failure's message is Sandy's own words, which the audit log can hold. What the server said of
// it may quote arguments or data, so that travels apart.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace sandy {

absl::Status WithServerWords(absl::Status failure, absl::string_view words);
std::string ServerWords(const absl::Status& failure);

// Both, for the user.
std::string FullDetail(const absl::Status& failure);

}  // namespace sandy
