#include "sandyd/mcp_servers/plan.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "policy/egress.h"
#include "policy/grant_snapshot.h"
#include "policy/pypi.h"
#include "sandyd/mcp_servers/read_plan.h"
#include "sandyd/mcp_servers/remote.h"

namespace sandy {
namespace {

// Added to the configured memory limit, because the bridge shares that limit with the server.
constexpr uint64_t kBridgeMb = 96;

absl::Status Enforce(const policy::Decision& decision) {
  return decision.allowed ? absl::OkStatus() : absl::PermissionDeniedError(decision.reason);
}

// Resolves a program's name as a shell would, but searches only folders that root owns.
std::string Locate(const std::string& program) {
  if (absl::StartsWith(program, "/bin/")) return "/usr" + program;
  if (program == policy::kOwnNode || absl::StrContains(program, '/')) return program;
  const std::string local = "/usr/local/bin/" + program;
  return access(local.c_str(), F_OK) == 0 ? local : "/usr/bin/" + program;
}

absl::Status PlanHosts(const v1::McpServer& server, const v1::Grant& grant, ServerPlan& plan) {
  std::vector<policy::ConfigHost> hosts;
  for (const std::string& text : server.hosts()) {
    ASSIGN_OR_RETURN(hosts.emplace_back(), policy::ConfigHost::Parse(text));
  }
  std::set<size_t> granted;
  // In the grant's order, since the first rule for a host decides how it is served.
  for (const v1::EgressGrant& listed : grant.egress()) {
    // Never add an operator's secret to a third-party server's requests.
    if (listed.has_inject_header()) continue;
    for (size_t i = 0; i < hosts.size() && !plan.offline; ++i) {
      const std::optional<v1::EgressGrant> rule = policy::Narrow(listed, hosts[i]);
      if (!rule) continue;
      *plan.grant.add_egress() = *rule;
      granted.insert(i);
    }
  }
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (granted.contains(i)) continue;
    const std::string remedy = absl::StrCat(
        "the grant has no egress rule for it, or only one that adds a secret; an operator can add: "
        "egress { host: \"",
        hosts[i].pattern, "\" port: ", hosts[i].Ports()[0], " }");
    plan.withheld.push_back(absl::StrCat("host ", server.hosts(static_cast<int>(i)), ": ",
                                         plan.offline ? "the network is off" : remedy));
  }
  return absl::OkStatus();
}

bool Overlap(absl::string_view a, absl::string_view b) {
  return policy::IsWithin(a, b) || policy::IsWithin(b, a);
}

// Returns why a folder cannot be mounted at `target`, or an empty string if it can.
std::string Clash(const std::string& target, const std::vector<SharedFolder>& placed) {
  constexpr std::array kTaken = {"/bin",  "/dev",   "/etc",  "/lib", "/lib64",     "/node_modules",
                                 "/proc", "/sandy", "/sbin", "/sys", "/workspace", "/usr"};
  if (!policy::IsAbsoluteFolder(target)) return "it is not a plain absolute path below /";
  if (target == "/tmp" || Overlap(target, guest::Inside(guest::kHome)) ||
      std::ranges::any_of(kTaken, [&](const char* taken) { return Overlap(target, taken); })) {
    return "the sandbox uses that path itself";
  }
  // Refuse nested mounts, since root would have to resolve the inner mount point in a tree that the
  // user controls.
  for (const SharedFolder& other : placed) {
    if (Overlap(target, "/" + other.target)) return "it overlaps /" + other.target;
  }
  return "";
}

bool HoldsConfig(const std::string& folder, const v1::McpConfig& config) {
  const auto holds = [&](const std::string& path) { return policy::IsWithin(path, folder); };
  return holds(config.path()) || std::ranges::any_of(config.sources(), holds);
}

void PlanFolders(const v1::McpConfig& config, const v1::McpServer& server,
                 const policy::Caller& caller, const v1::Grant& grant, ServerPlan& plan) {
  std::vector<v1::McpFolder> folders(server.folders().begin(), server.folders().end());
  std::ranges::sort(folders, {}, &v1::McpFolder::target);  // Parents sort before their children.
  for (const v1::McpFolder& folder : folders) {
    const std::string& path = folder.source().path();
    const auto withhold = [&](absl::string_view why) {
      plan.withheld.push_back(absl::StrCat("path ", Quote(folder.target()), ": ", why));
    };
    policy::FolderAccess access = policy::DecideFolder(grant, path);
    if (const std::string clash = Clash(folder.target(), plan.folders); !clash.empty()) {
      withhold(clash);
      continue;
    }
    if (access == policy::FolderAccess::kNone) {
      withhold("the grant does not list it; an operator can add: mcp { read_only_paths: " +
               Quote(path) + " }");
      continue;
    }
    if (access == policy::FolderAccess::kWritable && HoldsConfig(path, config)) {
      withhold("it is read-only, as it holds the config, where a server could grant itself more");
      access = policy::FolderAccess::kReadOnly;
    }
    plan.folders.push_back({folder.target().substr(1),
                            {folder.source(), caller},
                            access == policy::FolderAccess::kWritable});
  }
}

v1::Limits LimitsOf(const v1::McpConfig& config, v1::Limits limits) {
  if (config.memory_mb() > 0) {
    limits.set_memory_mb(std::min<uint64_t>(limits.memory_mb(), config.memory_mb() + kBridgeMb));
  }
  if (config.cpu_percent() > 0) {
    limits.set_cpu_percent(std::min(limits.cpu_percent(), config.cpu_percent()));
  }
  return limits;
}

// The grant's AWS credentials, if a kubeconfig of the operator's may sign EKS tokens with them. The
// plan's own grant has them only if the server may also read AWS.
std::string SigningCredentials(const ServerPlan& plan) {
  if (!plan.access || std::ranges::none_of(plan.access->clusters.contexts,
                                           &ClusterAccess::Context::is_held_by_operator)) {
    return "";
  }
  v1::AwsGrant signing;
  *signing.mutable_credentials() = plan.access->granted_aws.credentials();
  return signing.SerializeAsString();
}

}  // namespace

absl::StatusOr<ServerPlan> ServerPlan::Make(const v1::McpConfig& config,
                                            const v1::McpServer& server,
                                            const policy::Caller& caller, const v1::Grant& grant) {
  ServerPlan plan = {.config = config, .offline = config.offline()};
  // Unlike clear_servers, this frees their memory.
  plan.config.mutable_servers()->DeleteSubrange(0, config.servers_size());
  *plan.config.add_servers() = server;
  plan.server.set_name(server.name());
  plan.grant.set_name(grant.name());
  *plan.grant.mutable_mcp() = grant.mcp();
  policy::ClearServersAndTools(*plan.grant.mutable_mcp());
  *plan.grant.mutable_masking() = grant.masking();
  *plan.grant.mutable_limits() = LimitsOf(config, grant.limits());
  if (server.has_remote()) {
    *plan.server.mutable_remote() = server.remote();
    RETURN_IF_ERROR(PlanRemote(grant, plan));
    return plan;
  }
  if (server.has_package()) {
    *plan.server.mutable_package() = server.package();
    const auto pypi = policy::PypiPackage::Parse(server.package().spec());
    plan.origin = pypi ? pypi->Spec() : server.package().spec();
    plan.server.mutable_package()->set_spec(plan.origin);
    RETURN_IF_ERROR(Enforce(policy::DecideServerPackage(grant, plan.origin)));
  } else {
    plan.origin = Locate(server.program());
    plan.server.set_program(plan.origin);
    if (plan.origin != policy::kOwnNode && !absl::StartsWith(plan.origin, "/usr/")) {
      return absl::PermissionDeniedError(
          Quote(server.program()) +
          " is not under /usr; use npx, uvx, or an interpreter such as "
          "node with a file in allowed_paths");
    }
    RETURN_IF_ERROR(Enforce(policy::DecideProgram(grant, plan.origin)));
  }
  *plan.server.mutable_args() = server.args();
  *plan.server.mutable_env() = server.env();
  RETURN_IF_ERROR(PlanHosts(server, grant, plan));
  PlanFolders(config, server, caller, grant, plan);
  RETURN_IF_ERROR(PlanReads(server, grant, plan));
  return plan;
}

bool ServerPlan::HoldsUnder(const policy::Caller& caller, const v1::Grant& other) const {
  const absl::StatusOr<ServerPlan> next = Make(config, config.servers(0), caller, other);
  const auto is_kept = [&next](const SharedFolder& was) {
    return std::ranges::any_of(next->folders, [&was](const SharedFolder& is) {
      return is.target == was.target && is.source.folder.path() == was.source.folder.path() &&
             (is.writable || !was.writable);
    });
  };
  return next.ok() && policy::KeepsAccess(grant, next->grant) &&
         SigningCredentials(*this) == SigningCredentials(*next) &&
         std::ranges::all_of(folders, is_kept);
}

std::string ServerPlan::Fingerprint() const {
  Sha256 hash;
  hash.UpdateField(config.path());
  hash.UpdateField(server.SerializeAsString());
  hash.UpdateField(grant.SerializeAsString());
  if (access) hash.UpdateField(WhatIsRead(*access) + SigningCredentials(*this));
  for (const auto& [target, source, writable] : folders) {
    hash.UpdateField(target);
    hash.UpdateField(source.folder.SerializeAsString());
    // Include the groups and access mode with which the folder was opened.
    std::string rights = absl::StrCat(writable, " ", source.owner.gid());
    for (const policy::Group& group : source.owner.groups())
      absl::StrAppend(&rights, " ", group.gid);
    hash.UpdateField(rights);
  }
  return hash.FinishHex();
}

std::string ServerPlan::ApprovalFingerprint() const {
  ServerPlan lasting = *this;
  lasting.server = WithoutLoginToken(server);
  // Keys from a web identity are new each time, so the account stands for them.
  if (lasting.access) {
    for (RunAccess::Account& account : lasting.access->accounts) {
      if (!account.identity.account_id().empty()) account.identity.clear_credentials();
    }
  }
  return lasting.Fingerprint();
}

bool ServerPlan::IsFromPypi() const {
  return absl::StartsWith(server.package().spec(), policy::kPypiPrefix);
}

absl::Status ServerPlan::CheckClearOf(const std::vector<std::string>& tool_prefixes) const {
  for (const SharedFolder& folder : folders) {
    for (const std::string& prefix : tool_prefixes) {
      if (!Overlap("/" + folder.target, prefix)) continue;
      return absl::FailedPreconditionError(
          absl::StrCat("its folder ", Quote("/" + folder.target), " overlaps ", prefix,
                       ", which holds the host's tools; take it out of its allowed_paths"));
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> ServerPlan::Hosts() const {
  std::set<std::string> hosts;
  for (const v1::EgressGrant& rule : grant.egress()) {
    hosts.insert(absl::StrCat(rule.host(), ":", rule.port()));
  }
  return {hosts.begin(), hosts.end()};
}

std::vector<std::string> ServerPlan::Paths(bool writable) const {
  std::vector<std::string> paths;
  for (const SharedFolder& folder : folders) {
    if (folder.writable == writable) paths.push_back(folder.source.folder.path());
  }
  return paths;
}

}  // namespace sandy
