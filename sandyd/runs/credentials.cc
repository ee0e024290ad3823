#include "sandyd/runs/credentials.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr size_t kMaxTokenBytes = 16 * kKiB;
constexpr size_t kMaxPemBytes = 64 * kKiB;

bool Fits(const std::string& value, size_t least, size_t most) {
  return value.size() >= least && value.size() <= most &&
         std::ranges::all_of(value, absl::ascii_isgraph);
}

}  // namespace

absl::StatusOr<gateway::AwsIdentity> ToIdentity(const std::string& profile,
                                                const v1::AwsCredentials& credentials) {
  const std::string& account = credentials.account_id();
  if (!Fits(credentials.access_key_id(), 1, 256) ||
      !Fits(credentials.secret_access_key(), 1, 256) ||
      !Fits(credentials.session_token(), 0, kMaxTokenBytes) || !Fits(account, 0, 32)) {
    return absl::InvalidArgumentError(
        "the AWS credentials are malformed: a key is empty, too long, or not printable ASCII");
  }
  gateway::AwsIdentity identity;
  identity.set_profile(profile);
  // Prefer the account encoded in the key to the one that the client claims, since AWS acts on the
  // key.
  const std::string encoded = AccountOfKey(credentials.access_key_id());
  identity.set_account_id(encoded.empty() ? account : encoded);
  gateway::Credentials& keys = *identity.mutable_credentials();
  keys.set_access_key_id(credentials.access_key_id());
  keys.set_secret_access_key(credentials.secret_access_key());
  keys.set_session_token(credentials.session_token());
  keys.set_expires_at_ms(credentials.expires_at_ms());
  return identity;
}

absl::StatusOr<gateway::KubernetesCredentials> ToGateway(
    const v1::KubernetesCredentials& credentials) {
  const std::string& certificate = credentials.client_certificate_pem();
  const std::string& key = credentials.client_key_pem();
  if (!Fits(credentials.token(), 0, kMaxTokenBytes) || certificate.size() > kMaxPemBytes ||
      key.size() > kMaxPemBytes || certificate.empty() != key.empty()) {
    return absl::InvalidArgumentError(
        "the Kubernetes credentials are malformed: a token must be printable ASCII of at most 16 "
        "KiB, "
        "and a certificate and its key come together, in at most 64 KiB each");
  }
  gateway::KubernetesCredentials converted;
  converted.set_token(credentials.token());
  converted.set_client_certificate_pem(certificate);
  converted.set_client_key_pem(key);
  converted.set_expires_at_ms(credentials.expires_at_ms());
  return converted;
}

// After its four-letter type, the id is base32: a bit that is set in this format, and then the
// account in 40 bits.
std::string AccountOfKey(const std::string& access_key_id) {
  constexpr absl::string_view kBase32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  if (access_key_id.size() != 20 ||
      !(absl::StartsWith(access_key_id, "AKIA") || absl::StartsWith(access_key_id, "ASIA"))) {
    return "";
  }
  uint64_t bits = 0;
  for (const char c : access_key_id.substr(4, 9)) {
    const size_t digit = kBase32.find(c);
    if (digit == absl::string_view::npos) return "";
    bits = bits << 5 | digit;
  }
  bits >>= 4;
  constexpr uint64_t kFormatBit = uint64_t{1} << 40;
  if (bits < kFormatBit || bits - kFormatBit > 999'999'999'999) return "";
  return absl::StrFormat("%012d", bits - kFormatBit);
}

std::string ClientReason(absl::string_view text) { return Printable(Utf8Prefix(text, 1000)); }

}  // namespace sandy
