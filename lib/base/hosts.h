// Host names and address ranges, as the policy writes them and the gateway matches them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy {

// Labels of lower-case letters, digits, "-" and "_", joined by single dots.
bool IsHostName(absl::string_view name);

// A host name, which may start with "*.". An IPv4 address is spelt like a name, so it is one too.
bool IsHostPattern(absl::string_view pattern);

// "*.a.test" matches "x.a.test" and "x.y.a.test", but not "a.test", "xa.test" or any address.
bool MatchesHost(absl::string_view pattern, absl::string_view host);

// An IPv4 or IPv6 address in its standard text form, as 4 or 16 bytes in network order.
std::optional<std::vector<uint8_t>> ParseAddress(absl::string_view text);

class Cidr {
 public:
  // "10.0.0.0/8" or "fd00::/8", with no bit set beyond the prefix.
  static std::optional<Cidr> Parse(absl::string_view text);

  // An address of the other family is never inside.
  bool Contains(std::span<const uint8_t> address) const;

 private:
  Cidr(std::vector<uint8_t> base, size_t bits) : base_(std::move(base)), bits_(bits) {}

  std::vector<uint8_t> base_;
  size_t bits_;
};

}  // namespace sandy
