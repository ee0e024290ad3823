// Checks on credentials from any source. A failure is ABORTED, and quotes nothing.
#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"
#include "lib/client/json.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Safe in a header and in a request line.
bool IsOneWord(absl::string_view text);

bool AreUsable(const v1::AwsCredentials& credentials);

// The member `key` of `answer`, a time still to come, in milliseconds; zero if there is none.
absl::StatusOr<int64_t> ParseExpiry(const Json& answer, const char* key);

// IMDS servers and credential processes answer alike, but for the name of the token's member.
absl::StatusOr<v1::AwsCredentials> ParseAwsKeys(const Json& answer, const char* token_key);

}  // namespace sandy::client
