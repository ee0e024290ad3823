#include "lib/base/hosts.h"

#include <arpa/inet.h>

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace sandy {
namespace {

bool IsLabel(absl::string_view label) {
  return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '_';
  });
}

// Clears all but the first `bits` bits.
std::vector<uint8_t> Prefix(std::span<const uint8_t> address, size_t bits) {
  std::vector<uint8_t> prefix;
  for (const uint8_t byte : address) {
    const size_t kept = std::min<size_t>(bits, 8);
    prefix.push_back(byte & (0xFF00U >> kept));
    bits -= kept;
  }
  return prefix;
}

}  // namespace

bool IsHostName(absl::string_view name) {
  if (name.empty() || name.size() > 253) return false;
  const std::vector<absl::string_view> labels = absl::StrSplit(name, '.');
  return std::ranges::all_of(labels, IsLabel);
}

bool IsHostPattern(absl::string_view pattern) {
  return IsHostName(absl::StripPrefix(pattern, "*."));
}

bool MatchesHost(absl::string_view pattern, absl::string_view host) {
  if (!absl::StartsWith(pattern, "*.")) return pattern == host;
  return IsHostName(host) && absl::EndsWith(host, pattern.substr(1)) && !ParseAddress(host);
}

std::optional<std::vector<uint8_t>> ParseAddress(absl::string_view text) {
  const bool is_v6 = absl::StrContains(text, ':');
  std::vector<uint8_t> bytes(is_v6 ? sizeof(in6_addr) : sizeof(in_addr));
  if (absl::StrContains(text, '\0') ||
      inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return bytes;
}

std::optional<Cidr> Cidr::Parse(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  std::optional<std::vector<uint8_t>> base = ParseAddress(parts.first);
  size_t bits = 0;
  if (!base || !std::ranges::all_of(parts.second, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(parts.second, &bits) || bits > 8 * base->size() ||
      Prefix(*base, bits) != *base) {
    return std::nullopt;
  }
  return Cidr(*std::move(base), bits);
}

bool Cidr::Contains(std::span<const uint8_t> address) const {
  return Prefix(address, bits_) == base_;
}

}  // namespace sandy
