#include "sandyd/gateway/address.h"

#include <algorithm>
#include <array>

#include "lib/base/hosts.h"

namespace sandy::gateway {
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

bool IsInside(absl::string_view range, const Address& address) {
  const std::optional<Cidr> cidr = Cidr::Parse(range);
  return cidr && cidr->Contains(address);
}

bool IsLoopback(absl::string_view host) {
  const std::optional<Address> address = ParseAddress(host);
  if (!address) return host == "localhost";
  return IsInside("127.0.0.0/8", *address) || IsInside("::1/128", *address);
}

}  // namespace

bool IsPublicAddress(std::span<const uint8_t> address) {
  if (address.size() != 4 && address.size() != 16) return false;
  uint32_t start = 0;
  for (const uint8_t byte : address.first(4)) start = start << 8 | byte;
  const auto contains = [&](const Block& block) { return block.Contains(start); };
  if (address.size() == 4) return std::ranges::none_of(kSpecialV4, contains);
  return contains(kGlobalUnicastV6) && std::ranges::none_of(kSpecialV6, contains);
}

bool MayDial(const Upstream& upstream, const Address& address, const std::vector<Address>& own) {
  if (upstream.any_address()) return true;
  if (IsPublicAddress(address) && std::ranges::find(own, address) == own.end()) return true;
  return std::ranges::any_of(upstream.private_cidrs(),
                             [&](const std::string& range) { return IsInside(range, address); });
}

bool GoesThroughProxy(const Configure& network, const Upstream& upstream) {
  if (network.proxy().host().empty() || upstream.direct() || IsLoopback(upstream.host()))
    return false;
  return std::ranges::none_of(network.no_proxy(), [&](const std::string& pattern) {
    return MatchesHost(pattern, upstream.host());
  });
}

}  // namespace sandy::gateway
