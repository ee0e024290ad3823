// AWS Signature Version 4.
#pragma once

#include <string>
#include <vector>

#include <absl/time/time.h>

#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

struct Keys {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;  // May be empty.
};

// What a request's Authorization header claims.
struct Authorization {
  std::string access_key_id;
  std::string date;
  std::string region;
  std::string signing_name;
  std::vector<std::string> signed_headers;
  std::string signature;
};

// An error for any other kind of authentication, or for none.
absl::StatusOr<Authorization> ParseAuthorization(const Request& request);

// In both functions, the body counts through x-amz-content-sha256 if the request has that header.
// `raw_path` is for S3, which signs the path as it is sent; others normalise it and escape it
// again.

// Checks that signing `request` with `keys` produces the signature in `claim`.
absl::Status VerifySignature(const Request& request, const Authorization& claim, bool raw_path,
                             const Keys& keys);

// Replaces the signature, date and token, keeping the scope and signed headers of `original`.
void Resign(Request& request, const Authorization& original, bool raw_path, const Keys& keys,
            absl::Time now);

// Signs all the headers of one of the gateway's own requests, and adds the signature to its query.
// `scope` has only the region and the signing name. Not for S3.
void Presign(Request& request, Authorization scope, const Keys& keys, absl::Time now,
             absl::Duration lifetime);

}  // namespace sandy::gateway
