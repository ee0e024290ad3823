#include "gateway/egress/bound_secrets.h"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/placeholder.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxPlaceholders = 8;
constexpr absl::string_view kBasic = "Basic ";

bool Authenticates(absl::string_view header) {
  constexpr std::array kEndings = {"authorization", "auth", "key", "token", "secret", "credential"};
  // Servers store headers with these words in their names, and may show them to others.
  constexpr std::array kStored = {"meta", "idempoten"};
  return std::ranges::any_of(kEndings,
                             [&](const char* end) { return absl::EndsWith(header, end); }) &&
         std::ranges::none_of(kStored,
                              [&](const char* word) { return absl::StrContains(header, word); });
}

// The "user:password" of Basic authentication.
std::optional<std::string> DecodeBasic(absl::string_view value) {
  std::string plain;
  if (!absl::StartsWithIgnoreCase(value, kBasic) ||
      !absl::Base64Unescape(value.substr(kBasic.size()), &plain)) {
    return std::nullopt;
  }
  return plain;
}

std::set<std::string> PlaceholdersIn(absl::string_view text) {
  std::set<std::string> found;
  for (size_t at = 0; (at = text.find(placeholder::kBoundPrefix, at)) != text.npos; ++at) {
    const absl::string_view whole = text.substr(at, placeholder::kBoundBytes);
    if (whole.size() == placeholder::kBoundBytes &&
        std::ranges::all_of(whole.substr(placeholder::kBoundPrefix.size()), absl::ascii_isxdigit)) {
      found.emplace(whole);
    }
  }
  return found;
}

absl::Status Misplaced(absl::string_view where) {
  return absl::PermissionDeniedError(absl::StrCat(
      "a secret's placeholder is in ", where,
      ", and Sandy puts secrets only in authentication headers; to give this server the real "
      "value, take the variable out of secret_hosts"));
}

}  // namespace

absl::StatusOr<std::set<std::string>> FindPlaceholders(const Head& head) {
  if (!PlaceholdersIn(head.target).empty()) return Misplaced("the URL");
  std::set<std::string> all;
  for (const auto& [name, value] : head.headers) {
    std::set<std::string> found = PlaceholdersIn(DecodeBasic(value).value_or(value));
    if (!found.empty() && !Authenticates(name)) return Misplaced("the header " + Quote(name));
    all.merge(found);
  }
  if (all.size() <= kMaxPlaceholders) return all;
  return absl::PermissionDeniedError(
      absl::StrCat("a request can carry at most ", kMaxPlaceholders, " secrets"));
}

absl::Status SwapPlaceholders(const Verdict& verdict, Headers& headers) {
  Headers swapped;
  for (const auto& [name, value] : headers) {
    const std::optional<std::string> basic = DecodeBasic(value);
    std::string plain = basic.value_or(value);
    const std::set<std::string> found = PlaceholdersIn(plain);
    for (const std::string& stand_in : found) {
      const auto secret = verdict.bound_secrets().find(stand_in);
      if (secret == verdict.bound_secrets().end() || Printable(secret->second) != secret->second) {
        return absl::InternalError("sandyd gave no usable secret for a placeholder");
      }
      absl::StrReplaceAll({{stand_in, secret->second}}, &plain);
    }
    if (basic) plain = absl::StrCat(kBasic, absl::Base64Escape(plain));
    swapped.Add(name, found.empty() ? value : plain);
  }
  headers = std::move(swapped);
  return absl::OkStatus();
}

}  // namespace sandy::gateway
