#include "lib/base/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/hosts.h"

namespace sandy {
namespace {

// Every block here is told apart by an address's first 32 bits.
struct Block {
  uint32_t prefix;
  int bits;
  bool Contains(uint32_t start) const { return (start ^ prefix) >> (32 - bits) == 0; }
};

constexpr auto kSpecialV4 = std::to_array<Block>({
    {0x00000000, 8},   // Unspecified, "this network".
    {0x0A000000, 8},   // Private.
    {0x64400000, 10},  // Carrier-grade NAT.
    {0x7F000000, 8},   // Loopback.
    {0xA83F8110, 32},  // Azure's platform services.
    {0xA9FE0000, 16},  // Link-local, with the metadata services.
    {0xAC100000, 12},  // Private.
    {0xC0000000, 24},  // Protocol assignments.
    {0xC0000200, 24},  // Documentation.
    {0xC0A80000, 16},  // Private.
    {0xC6120000, 15},  // Benchmarking.
    {0xC6336400, 24},  // Documentation.
    {0xCB007100, 24},  // Documentation.
    {0xE0000000, 3},   // Multicast, reserved and broadcast.
});

constexpr Block kGlobalUnicastV6 = {0x20000000, 3};
constexpr auto kSpecialV6 = std::to_array<Block>({
    {0x20010000, 23},  // Protocol assignments, with Teredo.
    {0x20010DB8, 32},  // Documentation.
    {0x20020000, 16},  // 6to4.
});

// The range to suggest for `address`, or an empty one.
std::string RangeFor(Address address, bool whole_vpc) {
  const auto is_in = [&](std::initializer_list<absl::string_view> ranges) {
    return std::ranges::any_of(ranges, [&](auto range) { return IsInside(range, address); });
  };
  // The metadata services that lie inside private ranges: EC2's, Google's and Alibaba's.
  if (is_in({"fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32"})) return "";
  const bool is_private =
      is_in({"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"});
  if (!is_private && !is_in({"127.0.0.0/8", "::1/128"}) && !IsPublicAddress(address)) return "";
  size_t bytes = address.size();
  if (is_private && whole_vpc) bytes = address.size() == 4 ? 2 : 7;  // A /16, or a /56.
  std::ranges::fill(std::span(address).subspan(bytes), 0);
  return absl::StrCat(FormatAddress(address), "/", 8 * bytes);
}

}  // namespace

std::string FormatAddress(const Address& address) {
  if (address.size() != 4 && address.size() != 16) return "";
  std::array<char, INET6_ADDRSTRLEN> text = {};
  inet_ntop(address.size() == 4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return text.data();
}

Address AddressIn(const sockaddr* socket_address) {
  const auto bytes = [](const auto& field) {
    const auto* first = reinterpret_cast<const uint8_t*>(&field);
    return Address(first, first + sizeof field);
  };
  if (socket_address->sa_family == AF_INET) {
    return bytes(reinterpret_cast<const sockaddr_in*>(socket_address)->sin_addr);
  }
  if (socket_address->sa_family == AF_INET6) {
    return bytes(reinterpret_cast<const sockaddr_in6*>(socket_address)->sin6_addr);
  }
  return {};
}

bool IsInside(absl::string_view range, const Address& address) {
  const std::optional<Cidr> cidr = Cidr::Parse(range);
  return cidr && cidr->Contains(address);
}

bool IsPublicAddress(std::span<const uint8_t> address) {
  if (address.size() != 4 && address.size() != 16) return false;
  uint32_t start = 0;
  for (const uint8_t byte : address.first(4)) start = start << 8 | byte;
  const auto contains = [&](const Block& block) { return block.Contains(start); };
  if (address.size() == 4) return std::ranges::none_of(kSpecialV4, contains);
  return contains(kGlobalUnicastV6) && std::ranges::none_of(kSpecialV6, contains);
}

bool MatchesNoProxy(absl::string_view entry, absl::string_view host) {
  const std::optional<Address> address = ParseAddress(host);
  return MatchesHost(entry, host) || (address && IsInside(entry, *address));
}

std::string PrivateCidrsFor(const std::vector<Address>& addresses, bool whole_vpc) {
  std::set<std::string> fields;
  for (const Address& address : addresses) {
    const std::string range = RangeFor(address, whole_vpc);
    if (!range.empty()) fields.insert(absl::StrCat("private_cidrs: \"", range, "\""));
  }
  return absl::StrJoin(fields, " ");
}

absl::StatusOr<std::vector<Address>> LookUpHost(const std::string& name) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &first); error != 0) {
    return absl::UnavailableError(absl::StrCat("the DNS lookup failed: ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(AddressIn(entry->ai_addr));
  }
  return addresses;
}

}  // namespace sandy
