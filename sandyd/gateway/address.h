#pragma once

#include <cstdint>
#include <span>

namespace sandy::gateway {

// Whether an address (4 or 16 bytes, in network order) is an ordinary one on the internet. Anything
// that could lead to this host, its network or its metadata service is not, nor is an IPv6 form
// that embeds an IPv4 address.
bool IsPublicAddress(std::span<const uint8_t> address);

}  // namespace sandy::gateway
