#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::http {

// What limits count as one client: an IPv4 address, or the /64 of an IPv6 one, since a client can
// have all of that. A port after the address, as some proxies write it, is ignored. All text that
// is no address counts as one client.
std::string ClientOf(absl::string_view address);

}  // namespace sandy::http
