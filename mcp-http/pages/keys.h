// The public keys with which anyone can verify a bundle. They are no secret, and need no sign-in.
#pragma once

#include "mcp-http/cluster/peers.h"

namespace sandy::front::pages {

http::Response KeysOfThisHost(const Visit& visit);

// It fails if any host does not give its keys, since that host's bundles would then seem forged.
http::Response KeysOfAllHosts(const Visit& visit, const Peers& peers);

}  // namespace sandy::front::pages
