#include "gateway/filters/secret_scanner.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace sandy::gateway {
namespace {

// Any run of kPieceSize + kPieceStep - 1 letters and digits from a secret holds a whole piece.
constexpr size_t kPieceSize = 16;
constexpr size_t kPieceStep = 4;
// A shorter form would match innocent text once case and punctuation are ignored.
constexpr size_t kMinFormSize = 8;
// Room for such a run with every character under nested escapes.
constexpr size_t kOverlapBytes = 1024;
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

// All JWTs from one issuer share their header and most claims, and neither is usable without the
// signature, so only the signature is searched for. An encrypted JWT has five parts, of which only
// the first is shared.
std::vector<absl::string_view> DistinctiveParts(absl::string_view secret) {
  const size_t start = secret.find("eyJ");  // Base64 for the start of a JSON object.
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::ClippedSubstr(secret, start), '.');
  if ((parts.size() != 3 && parts.size() != 5) || Skeleton(parts.back()).size() < kPieceSize) {
    return {secret};
  }
  std::vector<absl::string_view> distinctive(parts.begin() + (parts.size() == 3 ? 2 : 1),
                                             parts.end());
  // A shorter text before the token is a scheme or a user's name, such as "Bearer ".
  if (start >= kPieceSize) distinctive.push_back(secret.substr(0, start));
  return distinctive;
}

}  // namespace

SecretScanner::SecretScanner(const std::vector<std::string>& secrets) {
  for (const absl::string_view secret : secrets) {
    if (secret.empty()) continue;
    secrets_.emplace_back(secret);
    for (const absl::string_view part : DistinctiveParts(secret)) AddForms(part);
  }
  std::ranges::sort(pieces_);
}

void SecretScanner::AddForms(absl::string_view part) {
  AddForm(part);
  AddForm(absl::BytesToHexString(part));
  // Base64 has a form for each offset at which the secret may start within a longer text.
  for (size_t skipped = 0; skipped < 3 && skipped < part.size(); ++skipped) {
    const absl::string_view rest = part.substr(skipped);
    AddForm(absl::Base64Escape(rest.substr(0, rest.size() / 3 * 3)));
  }
}

void SecretScanner::AddForm(absl::string_view form) {
  const std::string skeleton = Skeleton(form);
  if (skeleton.size() >= kMinFormSize && skeleton.size() < kPieceSize) {
    short_forms_.push_back(skeleton);
  }
  Piece piece = 0;
  for (size_t count = 1; count <= skeleton.size(); ++count) {
    piece = piece << 8 | static_cast<unsigned char>(skeleton[count - 1]);
    if (count >= kPieceSize && count % kPieceStep == 0) pieces_.push_back(piece);
  }
}

bool SecretScanner::RevealsPlainly(absl::string_view text) const {
  const std::string skeleton = Skeleton(text);
  Piece piece = 0;
  for (const char c : skeleton) {
    piece = piece << 8 | static_cast<unsigned char>(c);
    if (std::binary_search(pieces_.data(), pieces_.data() + pieces_.size(), piece)) return true;
  }
  const auto in = [](absl::string_view whole) {
    return [whole](const std::string& part) { return absl::StrContains(whole, part); };
  };
  return std::ranges::any_of(secrets_, in(text)) || std::ranges::any_of(short_forms_, in(skeleton));
}

bool SecretScanner::Reveals(absl::string_view text) const {
  if (secrets_.empty()) return false;
  std::string layer(text);
  for (int depth = 0; depth <= kEscapeDepth; ++depth) {
    if (RevealsPlainly(layer)) return true;
    std::string next = Unescape(layer);
    if (next == layer) break;
    layer = std::move(next);
  }
  return false;
}

Headers SecretScanner::SafeHeaders(const Headers& headers) const {
  Headers safe;
  for (const auto& [name, value] : headers) {
    if (!Reveals(absl::StrCat(name, ":", value))) safe.Add(name, value);
  }
  return safe;
}

bool SecretScanner::MayBelong(char c) const {
  const auto has = [c](absl::string_view text) { return absl::StrContains(text, c); };
  return absl::ascii_isalnum(c) || has("%\\&#;+/=-_") || std::ranges::any_of(secrets_, has);
}

std::optional<std::string> StreamSecretScanner::Pass(absl::string_view piece, bool last) {
  absl::StrAppend(&recent_, piece);
  if (scanner_.Reveals(recent_)) return std::nullopt;
  const size_t unsent = held_ + piece.size();
  const size_t most = last ? 0 : std::min(unsent, kOverlapBytes);
  held_ = 0;
  while (held_ < most && scanner_.MayBelong(recent_[recent_.size() - held_ - 1])) ++held_;
  std::string passed = recent_.substr(recent_.size() - unsent, unsent - held_);
  if (recent_.size() > kOverlapBytes) recent_.erase(0, recent_.size() - kOverlapBytes);
  return passed;
}

bool IsEncoded(const Headers& headers) {
  return std::ranges::any_of(headers, [](const Header& header) {
    return header.name == "content-encoding" && header.value != "identity";
  });
}

}  // namespace sandy::gateway
