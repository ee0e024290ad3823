#include "sandyd/pool/specs.h"

#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"
#include "lib/base/limits.h"
#include "lib/base/reserved.h"
#include "lib/base/sandbox_layout.h"
#include "policy/egress.h"
#include "sandyd/runtimes/host_tools.h"
#include "sandyd/runtimes/typescript.h"

namespace sandy {
namespace {

// Returns the grant's literal IP addresses. A script connects to these without a DNS lookup, so
// they must be local addresses in the sandbox.
std::set<std::string> LiteralAddresses(const v1::Grant& grant) {
  std::set<std::string> addresses;
  for (const v1::EgressGrant& rule : policy::GrantedHosts(grant)) {
    if (ParseAddress(rule.host()) && !absl::StartsWith(rule.host(), "127."))
      addresses.insert(rule.host());
  }
  return addresses;
}

SandboxSpec NetworkedSpec(std::shared_ptr<const Image> image, uid_t user, const v1::Grant& grant,
                          guest::Launch launch, const std::string& gateway_ca_pem) {
  const v1::Limits& limits = grant.limits();
  for (const char* name : {"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
                           "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    launch.add_env(absl::StrCat(name, "=", guest::Inside(guest::kGatewayCa)));
  }
  for (const ListenerSpec& listener_spec : ListenerSpecs(grant)) {
    guest::Listener& listener = *launch.add_listeners();
    listener.set_datagram(listener_spec.datagram);
    listener.set_port(listener_spec.port);
  }
  return {.image = std::move(image),
          .limits = {limits.memory_mb() * kMiB, limits.cpu_percent(), limits.pids()},
          .max_output_bytes = limits.output_mb() * kMiB,
          .launch = std::move(launch),
          .files = {{guest::kGatewayCa, gateway_ca_pem}},
          .local_addresses = LiteralAddresses(grant),
          .quota_owner = QuotaOwner{user, limits}};
}

}  // namespace

std::vector<ListenerSpec> ListenerSpecs(const v1::Grant& grant) {
  std::vector<ListenerSpec> listener_specs = {{gateway::OpenRun::DNS, true, guest::kDnsPort},
                                              {gateway::OpenRun::IMDS, false, kImdsPort}};
  std::set<uint32_t> ports = {guest::kHttpsPort};
  for (const v1::EgressGrant& rule : policy::GrantedHosts(grant)) ports.insert(rule.port());
  for (const uint32_t port : ports) listener_specs.push_back({gateway::OpenRun::TCP, false, port});
  return listener_specs;
}

void AddHosts(const v1::Grant& grant, gateway::OpenRun& run) {
  for (const policy::ObservabilityServer& server : policy::ObservabilityServers(grant)) {
    gateway::Host& host = *run.add_hosts();
    host.set_pattern(server.url.host);
    host.set_port(server.url.port);
    host.set_signed_by_gateway(server.block->has_sigv4());
  }
  for (const v1::EgressGrant& rule : grant.egress()) {
    gateway::Host& host = *run.add_hosts();
    host.set_pattern(rule.host());
    host.set_port(rule.port());
    host.set_opaque(rule.opaque_tcp());
  }
}

SandboxSpec CheckerSpec(std::shared_ptr<const Image> image, QuotaOwner quota_owner) {
  // The compiler has a thread for each of up to 256 file operations that wait for the disk, and
  // crashes if it is refused one.
  return {.image = std::move(image),
          .limits = {.memory_bytes = 2048 * kMiB, .cpu_percent = 200, .pids = 384},
          .max_output_bytes = 1 * kMiB,
          // The compiler is written in Go, whose runtime cannot see the cgroup's limits from inside
          // the sandbox. The small young-generation heap saves Node about 15 MB while it is idle.
          .launch = LaunchNode({"--max-semi-space-size=2", "/sandy/node/checker.js"},
                               {"GOMAXPROCS=2", "GOMEMLIMIT=1500MiB", kOneMallocArenaEnv}),
          .quota_owner = std::move(quota_owner)};
}

SandboxSpec SearcherSpec(std::shared_ptr<const Image> image, QuotaOwner quota_owner) {
  return {.image = std::move(image),
          .limits = {.memory_bytes = 512 * kMiB, .cpu_percent = 100, .pids = 32},
          .max_output_bytes = 64 * kMiB,
          .launch = LaunchNode({"--no-warnings", "/sandy/node/searcher.js"}, {}),
          .quota_owner = std::move(quota_owner)};
}

absl::StatusOr<SandboxSpec> ScriptSpec(const PoolKey& pool_key, const std::string& gateway_ca_pem) {
  guest::Launch launch;
  launch.add_env(absl::StrCat("SANDY_OUTPUT=/", guest::kOutput));
  // Debian's AWS CLI appends its paths with no slash of their own.
  launch.add_env(
      absl::StrCat("AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:", kImdsPort, "/"));
  for (const char* fixed :
       {"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE=IPv4", "AWS_EC2_METADATA_V1_DISABLED=true"}) {
    launch.add_env(fixed);
  }
  SandboxSpec spec = NetworkedSpec(pool_key.image, pool_key.uid, pool_key.grant, std::move(launch),
                                   gateway_ca_pem);
  RETURN_IF_ERROR(pool_key.runtime->Equip(pool_key.tool_prefixes, spec));
  return spec;
}

absl::StatusOr<SandboxSpec> ServerSpec(std::shared_ptr<const Image> image, uid_t user,
                                       const v1::Grant& grant, const std::string& gateway_ca_pem,
                                       const ToolPrefixes* tools) {
  // With few threads and a small heap, the bridge leaves most of the limits to the server.
  guest::Launch launch = LaunchNode(
      {"--v8-pool-size=1", "--max-semi-space-size=2", "/sandy/bridge/main.js"}, {"LANG=C.UTF-8"});
  SandboxSpec spec =
      NetworkedSpec(std::move(image), user, grant, std::move(launch), gateway_ca_pem);
  if (tools != nullptr) {
    RETURN_IF_ERROR(AddHostTools(*tools, spec));
  } else {
    spec.launch.add_env("PATH=/usr/local/bin:/usr/bin:/bin");
  }
  return spec;
}

}  // namespace sandy
