// A failure's message is Sandy's own words, which the audit log can hold. What the server said of
// it may quote arguments or data, so that travels apart.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>

namespace sandy {

// `words` are already masked, and `masked` says how many secrets they held.
absl::Status WithServerWords(absl::Status failure, absl::string_view words, uint64_t masked = 0);
absl::Status WithWordsOf(const absl::Status& cause, absl::Status failure);

std::string ServerWords(const absl::Status& failure);
uint64_t MaskedInWords(const absl::Status& failure);

// Both, for the user.
std::string FullDetail(const absl::Status& failure);

}  // namespace sandy
