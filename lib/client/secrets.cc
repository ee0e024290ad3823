#include "lib/client/secrets.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/time.h"

namespace sandy::client {

bool IsOneWord(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

bool AreUsable(const v1::AwsCredentials& credentials) {
  return IsOneWord(credentials.access_key_id()) && IsOneWord(credentials.secret_access_key()) &&
         (credentials.session_token().empty() || IsOneWord(credentials.session_token()));
}

absl::StatusOr<int64_t> ParseExpiry(const Json& answer, const char* key) {
  const auto member = answer.find(key);
  if (member == answer.end() || member->is_null()) return 0;
  if (member->is_string() && StringMember(answer, key).empty()) return 0;
  absl::Time expiry;
  if (!absl::ParseTime(absl::RFC3339_full, StringMember(answer, key), &expiry, nullptr)) {
    return absl::AbortedError(absl::StrCat("its ", key, " is not an RFC 3339 time"));
  }
  if (expiry <= absl::Now()) {
    return absl::AbortedError("its credentials expired at " + FormatTimestamp(expiry));
  }
  return absl::ToUnixMillis(expiry);
}

absl::StatusOr<v1::AwsCredentials> ParseAwsKeys(const Json& answer, const char* token_key) {
  v1::AwsCredentials credentials;
  credentials.set_access_key_id(StringMember(answer, "AccessKeyId"));
  credentials.set_secret_access_key(StringMember(answer, "SecretAccessKey"));
  credentials.set_session_token(StringMember(answer, token_key));
  credentials.set_account_id(StringMember(answer, "AccountId"));
  if (!AreUsable(credentials)) return absl::AbortedError("its answer holds no usable credentials");
  ASSIGN_OR_RETURN(const int64_t expiry, ParseExpiry(answer, "Expiration"));
  credentials.set_expires_at_ms(expiry);
  return credentials;
}

}  // namespace sandy::client
