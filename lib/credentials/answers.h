// Checks on what a source of credentials answers, whether it is a user's or an operator's. A
// failure is ABORTED, and quotes nothing.
#pragma once

#include <cstdint>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "lib/base/status.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Safe in a header and in a request line.
bool IsOneWord(absl::string_view text);

bool AreUsable(const v1::AwsCredentials& credentials);

// Parses the member `key` of `answer` as a future time, in Unix milliseconds. Zero if it is absent.
absl::StatusOr<int64_t> ParseExpiry(const nlohmann::ordered_json& answer, const char* key);

// IMDS servers and credential processes answer alike, but for the name of the token's member.
absl::StatusOr<v1::AwsCredentials> ParseAwsKeys(const nlohmann::ordered_json& answer,
                                                const char* token_key);

}  // namespace sandy
