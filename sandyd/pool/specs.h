// What each kind of sandbox is built from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/pool/pool_key.h"

namespace sandy {

// A listener in a script's sandbox.
struct ListenerSpec {
  gateway::OpenRun::Listener role;
  bool datagram;
  uint32_t port;
};

std::vector<ListenerSpec> ListenerSpecs(const v1::Grant& grant);

// Tells the gateway which hosts can be reached through those listeners.
void AddHosts(const v1::Grant& grant, gateway::OpenRun& run);

// These two have no network, and limits of their own, so that a small grant can still use them.
SandboxSpec CheckerSpec(std::shared_ptr<const Image> image, QuotaOwner quota_owner);
SandboxSpec SearcherSpec(std::shared_ptr<const Image> image, QuotaOwner quota_owner);

absl::StatusOr<SandboxSpec> ScriptSpec(const PoolKey& pool_key, const std::string& gateway_ca_pem);

// The sandbox for one MCP server and its bridge. `grant` must be reduced to that server's hosts and
// limits. Unless `tools` is null, it also has the host's programs and those prefixes.
absl::StatusOr<SandboxSpec> ServerSpec(std::shared_ptr<const Image> image, uid_t user,
                                       const v1::Grant& grant, const std::string& gateway_ca_pem,
                                       const ToolPrefixes* tools);

}  // namespace sandy
