#pragma once

#include <cstdint>
#include <stop_token>

#include "lib/base/status.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Reads unexpired credentials by IMDSv2 from the user's own server on 127.0.0.1:`port`. A failure
// is ABORTED, and its message never holds a secret.
absl::StatusOr<v1::AwsCredentials> ReadImdsCredentials(uint16_t port, const std::stop_token& stop);

// Parses and checks the credentials document, which is the server's last answer.
absl::StatusOr<v1::AwsCredentials> ParseImdsCredentials(const std::string& body);

}  // namespace sandy::client
