#include "sandyd/gateway/aws/screen.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "sandyd/gateway/aws/errors.h"

namespace sandy::gateway {
namespace {

// Any run of kPieceSize + kPieceStep - 1 letters and digits from a credential holds a whole piece.
constexpr size_t kPieceSize = 16;
constexpr size_t kPieceStep = 4;
// Emulators take credentials such as "test", which innocent errors also contain.
constexpr size_t kMinCredentialSize = 8;
// An escape inside an escape, as when a URL is quoted in XML inside JSON.
constexpr int kEscapeDepth = 3;

struct Escape {
  absl::string_view prefix;
  int base;
  size_t max_digits;
};
constexpr auto kEscapes = std::to_array<Escape>(
    {{"%", 16, 2}, {"\\u", 16, 4}, {"\\x", 16, 2}, {"&#x", 16, 8}, {"&#", 10, 8}});

// Takes one character, or one escape, from the front of `text`.
char TakeCharacter(absl::string_view& text) {
  const char first = text.front();
  if (first == '%' || first == '\\' || first == '&') {
    for (const Escape& escape : kEscapes) {
      if (!absl::StartsWithIgnoreCase(text, escape.prefix)) continue;
      const absl::string_view digits = text.substr(escape.prefix.size(), escape.max_digits);
      unsigned char code = 0;
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, escape.base);
      if (error != std::errc()) continue;
      text.remove_prefix(end - text.data());
      return static_cast<char>(code);
    }
    for (const absl::string_view name : {"&amp;", "\\\\"}) {
      if (absl::ConsumePrefix(&text, name)) return first;
    }
  }
  text.remove_prefix(1);
  return first;
}

std::string Unescape(absl::string_view text) {
  std::string plain;
  while (!text.empty()) plain += TakeCharacter(text);
  return plain;
}

// The letters and digits alone, in lower case.
std::string Skeleton(absl::string_view text) {
  std::string kept;
  for (const char c : text) {
    if (absl::ascii_isalnum(c)) kept += absl::ascii_tolower(c);
  }
  return kept;
}

}  // namespace

Screen::Screen(const Keys& keys) {
  for (const absl::string_view credential : std::to_array<absl::string_view>(
           {keys.access_key_id, keys.secret_access_key, keys.session_token})) {
    if (credential.size() < kMinCredentialSize) continue;
    AddForm(credential);
    AddForm(absl::BytesToHexString(credential));
    // Base64 has a form for each offset at which the credential may start within a longer text.
    for (size_t skipped = 0; skipped < 3; ++skipped) {
      const absl::string_view rest = credential.substr(skipped);
      AddForm(absl::Base64Escape(rest.substr(0, rest.size() / 3 * 3)));
    }
  }
}

void Screen::AddForm(absl::string_view form) {
  const std::string skeleton = Skeleton(form);
  if (skeleton.size() >= kMinCredentialSize && skeleton.size() < kPieceSize) {
    short_forms_.push_back(skeleton);
  }
  for (size_t at = 0; at + kPieceSize <= skeleton.size(); at += kPieceStep) {
    pieces_.insert(skeleton.substr(at, kPieceSize));
  }
}

bool Screen::Reveals(absl::string_view text) const {
  std::string layer(text);
  for (int depth = 0; depth <= kEscapeDepth; ++depth) {
    const std::string skeleton = Skeleton(layer);
    for (size_t at = 0; at + kPieceSize <= skeleton.size(); ++at) {
      if (pieces_.contains(std::string_view(skeleton).substr(at, kPieceSize))) return true;
    }
    for (const std::string& form : short_forms_) {
      if (absl::StrContains(skeleton, form)) return true;
    }
    std::string next = Unescape(layer);
    if (next == layer) break;
    layer = std::move(next);
  }
  return false;
}

Headers Screen::SafeHeaders(const Headers& headers) const {
  Headers safe;
  for (const auto& [name, value] : headers) {
    if (!Reveals(absl::StrCat(name, ":", value))) safe.Add(name, value);
  }
  return safe;
}

Response Screen::SafeError(Protocol protocol, Response error) const {
  const bool encoded = std::ranges::any_of(error.headers, [](const Header& header) {
    return header.name == "content-encoding" && header.value != "identity";
  });
  error.headers = SafeHeaders(error.headers);
  if (!encoded && !Reveals(error.body)) return error;

  std::string code = ErrorCode(error);
  if (code.empty() || Reveals(code)) code = "ErrorWithheld";
  return ErrorResponse(
      protocol, error.status, code,
      absl::StrCat("AWS answered ", error.status, " ", code,
                   "; Sandy withheld the text because it ",
                   encoded ? "is compressed, and could quote" : "quotes",
                   " the real credentials. Check that they are valid and have not expired"));
}

}  // namespace sandy::gateway
