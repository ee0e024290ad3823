#include "mcp-http/pages/signed_cookie.h"

#include <initializer_list>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <openssl/crypto.h>

#include "lib/base/crypto.h"

namespace sandy::front::pages {
namespace {

constexpr size_t kMaxCookieBytes = 4000;
constexpr const char* kExpiryField = "expires";

// HMAC-SHA256, in base64url. Each field follows its length, so no two lists of fields sign alike.
std::string MacOf(absl::string_view key, std::initializer_list<absl::string_view> fields) {
  std::string message;
  for (const absl::string_view field : fields) absl::StrAppend(&message, field.size(), ":", field);
  return absl::WebSafeBase64Escape(HmacSha256(key, message));
}

std::string CookieNamed(const http::Request& request, const std::string& name) {
  const std::string cookies = request.Header("cookie");
  for (absl::string_view cookie : absl::StrSplit(cookies, ';')) {
    cookie = absl::StripAsciiWhitespace(cookie);
    if (absl::ConsumePrefix(&cookie, name + "=")) return std::string(cookie);
  }
  return "";
}

}  // namespace

// With the __Host- prefix, a browser lets no other host of the domain set the cookie.
SignedCookie::SignedCookie(const RequestContext& context, const std::string& name,
                           const std::string& bound_to)
    : context_(context),
      is_secure_(absl::StartsWith(context.origin, "https:")),
      name_(is_secure_ ? "__Host-" + name : name),
      key_(MacOf(context.settings.pages_client_secret(),
                 {"Sandy's pages, version 1", context.settings.issuer(),
                  context.settings.pages_client_id(), context.origin, name, bound_to})) {}

absl::StatusOr<std::string> SignedCookie::Set(oauth::Form fields, absl::Time expiry) const {
  fields[kExpiryField] = absl::StrCat(absl::ToUnixSeconds(expiry));
  const std::string payload = absl::WebSafeBase64Escape(oauth::EncodeForm(fields));
  std::string header =
      Header(absl::StrCat(payload, ".", Sign("cookie", payload)), expiry - absl::Now());
  if (header.size() <= kMaxCookieBytes) return header;
  return absl::OutOfRangeError("your sign-in does not fit in a cookie; tell Sandy's operator");
}

std::string SignedCookie::Clear() const { return Header("", absl::ZeroDuration()); }

std::optional<SignedCookie::Content> SignedCookie::Read() const {
  // Anyone could work out the key of an empty secret.
  if (context_.settings.pages_client_secret().empty()) return std::nullopt;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(CookieNamed(context_.request(), name_), absl::MaxSplits('.', 1));
  const auto& [payload, signature] = parts;
  std::string text;
  if (!IsSameSecret(Sign("cookie", payload), signature) ||
      !absl::WebSafeBase64Unescape(payload, &text)) {
    return std::nullopt;
  }
  oauth::Form fields = oauth::DecodeForm(text);
  int64_t seconds = 0;
  if (!absl::SimpleAtoi(oauth::FieldOf(fields, kExpiryField), &seconds) ||
      absl::FromUnixSeconds(seconds) <= absl::Now()) {
    return std::nullopt;
  }
  return Content{std::move(fields), absl::FromUnixSeconds(seconds), Sign("form", payload)};
}

std::string SignedCookie::Sign(absl::string_view use, absl::string_view payload) const {
  return MacOf(key_, {use, payload});
}

// Lax and not Strict, since people arrive by a link in another site, or from the provider.
std::string SignedCookie::Header(const std::string& value, absl::Duration lifetime) const {
  return absl::StrCat(name_, "=", value, "; Max-Age=", absl::ToInt64Seconds(lifetime),
                      "; Path=/; HttpOnly; SameSite=Lax", is_secure_ ? "; Secure" : "");
}

bool IsSameSecret(absl::string_view expected, absl::string_view given) {
  return !expected.empty() && expected.size() == given.size() &&
         CRYPTO_memcmp(expected.data(), given.data(), given.size()) == 0;
}

}  // namespace sandy::front::pages
