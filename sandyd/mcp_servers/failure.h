// A failure's message is written by Sandy, so it is safe for the audit log. The server's own error
// text may quote arguments or data, so it is carried separately, as a payload of the status.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>

namespace sandy {

// Attaches the server's error text. `words` must already be masked, and `masked` is the number of
// secrets that were masked in it.
absl::Status WithServerErrorText(absl::Status failure, absl::string_view words,
                                 uint64_t masked = 0);
absl::Status WithErrorTextOf(const absl::Status& cause, absl::Status failure);

std::string ServerErrorText(const absl::Status& failure);
uint64_t MaskedInErrorText(const absl::Status& failure);

// Sandy's message followed by the server's text, for showing to the user.
std::string FullDetail(const absl::Status& failure);

}  // namespace sandy
