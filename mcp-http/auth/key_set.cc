#include "mcp-http/auth/key_set.h"

#include <cjose/cjose.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"

namespace sandy::front {
namespace {

using client::StringMember;

constexpr size_t kLeastRsaBits = 2048;
constexpr size_t kMaxKeys = 32;
constexpr std::array<absl::string_view, 9> kAlgorithms = {
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"};

// cjose aborts the process on some malformed base64, so it is given only text that passes this.
bool IsBase64Url(absl::string_view text) {
  while (absl::ConsumeSuffix(&text, "=")) {
  }
  const auto is_digit = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return text.size() % 4 != 1 && std::ranges::all_of(text, is_digit);
}

// Null if the key is malformed. Only its public numbers reach cjose.
cjose_jwk_t* ImportPublicKey(const mcp::Json& key) {
  mcp::Json checked = {{"kty", StringMember(key, "kty")}, {"crv", StringMember(key, "crv")}};
  for (const char* name : checked["kty"] == "RSA" ? std::array{"n", "e"} : std::array{"x", "y"}) {
    const std::string number = StringMember(key, name);
    if (number.empty() || !IsBase64Url(number)) return nullptr;
    checked[name] = number;
  }
  const std::string text = mcp::Serialize(checked);
  return cjose_jwk_import(text.data(), text.size(), nullptr);
}

// Null unless the part holds an object in which no key is repeated.
mcp::Json DecodePart(absl::string_view part) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(part, &text)) return nullptr;
  const mcp::Json object = mcp::ParseStrictly(text).value_or(nullptr);
  return object.is_object() ? object : nullptr;
}

bool IsSignedBy(const std::string& token, const cjose_jwk_t* key) {
  const std::unique_ptr<cjose_jws_t, void (*)(cjose_jws_t*)> jws(
      cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
  return jws && cjose_jws_verify(jws.get(), key, nullptr);
}

}  // namespace

absl::StatusOr<KeySet> KeySet::Parse(const std::string& json) {
  const mcp::Json document = mcp::ParseStrictly(json).value_or(nullptr);
  KeySet set;
  for (const mcp::Json& key : mcp::Member(document, "keys")) {
    const std::string type = StringMember(key, "kty");
    const std::string use = StringMember(key, "use");
    if ((type != "RSA" && type != "EC") || !(use.empty() || use == "sig")) continue;
    cjose_jwk_t* const imported = ImportPublicKey(key);
    if (imported == nullptr) continue;
    const std::shared_ptr<cjose_jwk_t> jwk(imported, cjose_jwk_release);
    if (type == "RSA" && cjose_jwk_get_keysize(jwk.get(), nullptr) < kLeastRsaBits) continue;
    set.keys_.push_back({StringMember(key, "kid"), StringMember(key, "alg"), type == "RSA", jwk});
    if (set.keys_.size() == kMaxKeys) break;
  }
  if (!mcp::Member(document, "keys").is_array()) return absl::DataLossError("it is not a JWK Set");
  return set;
}

absl::StatusOr<SignedToken> KeySet::Verify(const std::string& token) const {
  const std::vector<absl::string_view> parts = absl::StrSplit(token, '.');
  const bool is_well_formed = parts.size() == 3 && std::ranges::all_of(parts, IsBase64Url);
  const mcp::Json header = is_well_formed ? DecodePart(parts[0]) : nullptr;
  if (header.is_null()) {
    return absl::UnauthenticatedError(
        "the token is not a signed JWT; the provider must issue JWT access tokens for Sandy");
  }
  const std::string algorithm = StringMember(header, "alg");
  if (std::ranges::count(kAlgorithms, algorithm) == 0 || header.contains("crit")) {
    return absl::UnauthenticatedError("the token is not signed with plain RSA or ECDSA");
  }
  const std::string id = StringMember(header, "kid");
  const auto made_it = [&](const Key& key) {
    return (id.empty() || key.id == id) && (key.algorithm.empty() || key.algorithm == algorithm) &&
           key.is_rsa == (algorithm[0] != 'E') && IsSignedBy(token, key.jwk.get());
  };
  if (std::ranges::none_of(keys_, made_it)) {
    return absl::NotFoundError("the token is not signed by any of the provider's keys");
  }
  return SignedToken{header, DecodePart(parts[1])};
}

}  // namespace sandy::front
