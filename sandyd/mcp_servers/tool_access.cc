#include "sandyd/mcp_servers/tool_access.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/decisions.h"
#include "sandyd/mcp_servers/failure.h"
#include "sandyd/mcp_servers/read_plan.h"
#include "sandyd/mcp_servers/remote.h"

namespace sandy {
namespace {

constexpr absl::Duration kDefaultTimeout = absl::Seconds(30);
constexpr uint32_t kDefaultCallsPerMinute = 600;
constexpr uint32_t kDefaultRetries = 2;
// Tool lists expire, because a server need not announce that its tools have changed.
constexpr absl::Duration kMaxListAge = absl::Minutes(1);

// The requester names the server and writes its settings, so the name alone tells an approver
// nothing.
std::string SettingsForApprover(const ServerPlan& plan, const HostedServer& server) {
  std::string lines;
  const auto add = [&lines](absl::string_view name, absl::string_view value) {
    absl::StrAppend(&lines, name, ": ", Printable(value), "\n");
  };
  std::string arguments;
  for (const std::string& argument : plan.server.args()) {
    absl::StrAppend(&arguments, arguments.empty() ? "" : " ", ShellQuote(argument));
  }
  if (!arguments.empty()) add("server-arguments", server.MaskArguments(std::move(arguments)));
  for (const v1::McpVariable& variable : plan.server.env()) {
    const bool is_secret = variable.from_reference() || !variable.hosts().empty();
    const std::string named = variable.name() + "=";
    add("server-variable",
        is_secret ? named + "[masked]" : server.MaskArguments(named + variable.value()));
  }
  for (std::string& header : DescribeRemoteHeaders(plan.server.remote())) {
    add("server-header", server.MaskArguments(std::move(header)));
  }
  for (const std::string& host : plan.Hosts()) add("server-host", host);
  for (const std::string& read : DescribeReads(plan)) add("server-reads", read);
  for (const std::string& path : plan.Paths(/*writable=*/true)) add("server-writes-in", path);
  return lines;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ToolAccess>> ToolAccess::Open(
    const McpDeps& mcp_deps, std::shared_ptr<policy::GrantTracker> tracker,
    const v1::McpConfig& config) {
  const policy::Caller& caller = tracker->start().caller;
  const v1::Grant& grant = tracker->start().grant;
  RETURN_IF_ERROR(CheckMcpConfig(config));
  ASSIGN_OR_RETURN(const auto backend,
                   ChooseServerBackend(config.runtime(), grant, mcp_deps.backends));
  if (!grant.has_mcp()) {
    return absl::PermissionDeniedError(
        absl::StrCat("grant \"", grant.name(), "\" allows no MCP servers; an operator can allow ",
                     R"(some with: mcp { packages: "NAME" tools: "*" })"
                     R"(, or with `programs: "node"` for one that is no package)"));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const Image> image, mcp_deps.images.Acquire());
  const std::shared_ptr<const policy::Policy> current = tracker->live().Get();
  const auto& prefixes = current->proto().tools().prefixes();
  ServerOwner server_owner = {{caller.uid(), caller.Label()},
                              std::move(image),
                              backend.first,
                              backend.second,
                              std::move(tracker),
                              {prefixes.begin(), prefixes.end()}};
  return std::make_unique<ToolAccess>(mcp_deps, std::move(server_owner), config);
}

ToolAccess::ToolAccess(const McpDeps& mcp_deps, ServerOwner server_owner, v1::McpConfig config)
    : mcp_deps_(mcp_deps),
      server_owner_(std::move(server_owner)),
      grant_(server_owner_.snapshot().grant),
      config_(std::move(config)) {
  for (const v1::McpServer& server : config_.servers()) {
    Entry& entry = entries_[server.name()];
    entry.settings = &server;
    entry.plan = ServerPlan::Make(config_, server, server_owner_.snapshot().caller, grant_);
  }
}

absl::StatusOr<const ToolAccess::Entry*> ToolAccess::Find(const std::string& server) const {
  if (const auto entry = entries_.find(server); entry != entries_.end()) return &entry->second;
  const auto name = [](std::string* out, const auto& entry) { *out += entry.first; };
  return absl::NotFoundError(absl::StrCat("the config has no server named ", Quote(server),
                                          "; it has: ", absl::StrJoin(entries_, ", ", name)));
}

absl::Status ToolAccess::Allow(const Entry& entry, const std::string& tool) const {
  return AllowTool(grant_, *entry.settings, tool);
}

ToolAccess::Limits ToolAccess::LimitsOf(const Entry& entry) const {
  const v1::McpServer& server = *entry.settings;
  return {
      std::max(server.max_concurrent_calls(), 1U),
      server.calls_per_minute() > 0 ? server.calls_per_minute() : kDefaultCallsPerMinute,
      server.has_max_retries() ? server.max_retries() : kDefaultRetries,
      std::min(server.timeout_ms() > 0 ? absl::Milliseconds(server.timeout_ms()) : kDefaultTimeout,
               absl::Seconds(grant_.limits().timeout_seconds()))};
}

absl::StatusOr<ToolAccess::Limits> ToolAccess::Admit(const std::string& server,
                                                     const std::string& tool) const {
  ASSIGN_OR_RETURN(const Entry* entry, Find(server));
  RETURN_IF_ERROR(Allow(*entry, tool));
  Limits limits = LimitsOf(*entry);
  limits.needs_approval = policy::DecideTool(grant_, tool).needs_approval;
  return limits;
}

absl::StatusOr<ToolAccess::VerifiedTool> ToolAccess::StartAndVerify(const std::string& server,
                                                                    const std::string& tool,
                                                                    const Watcher& watcher) {
  ASSIGN_OR_RETURN(const Limits limits, Admit(server, tool));
  RETURN_IF_ERROR(server_owner_.tracker->Check(policy::UseOfTool(tool)));
  Entry& entry = entries_.at(server);
  const absl::MutexLock lock(&entry.mutex);
  ASSIGN_OR_RETURN(Listing listing, List(entry, watcher));
  const auto pin = entry.pins.find(tool);
  const auto offered = listing.tools->find(tool);
  // The stored pins are read again before any refusal, as the user may have accepted a change.
  if (pin == entry.pins.end() || offered == listing.tools->end() ||
      pin->second != offered->second) {
    RETURN_IF_ERROR(PinNewTools(entry, listing));
  }
  const v1::McpTool judged = DecideTool(entry, *listing.tools, tool);
  if (judged.state() != v1::McpTool::READY) return absl::PermissionDeniedError(judged.reason());
  VerifiedTool verified = {std::move(listing.server), entry.plan->origin,
                           Sha256Hex(judged.pinned())};
  if (limits.needs_approval) {
    verified.server_fingerprint = entry.plan->ApprovalFingerprint();
    verified.settings = SettingsForApprover(*entry.plan, *verified.server);
  }
  return verified;
}

absl::StatusOr<ToolAccess::Listing> ToolAccess::List(Entry& entry, const Watcher& watcher) {
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kFailedPrecondition, entry.plan.status()));
  RETURN_IF_ERROR(entry.plan->missing);
  RETURN_IF_ERROR(entry.start_failure);
  RETURN_IF_ERROR(server_owner_.tracker->Admit(server_owner_.UseOf(*entry.plan)));
  // A short limit for calls should not stop a server from loading.
  const absl::Duration timeout = std::max(LimitsOf(entry).timeout, kDefaultTimeout);
  const auto server = mcp_deps_.server_pool.Acquire(server_owner_, *entry.plan, timeout, watcher);
  if (server.ok() && entry.plan->access) {
    RETURN_IF_ERROR((*server)->Renew(*entry.plan->access, opened_at_,
                                     mcp_deps_.aws.operator_secrets, watcher.keep_waiting));
  }
  const absl::Time fresh_since = std::max(opened_at_, absl::Now() - kMaxListAge);
  const auto tools =
      server.ok() ? (*server)->Tools(fresh_since, timeout, watcher.keep_waiting) : server.status();
  if (tools.ok()) return Listing{*server, *tools};

  const absl::Status& failure = tools.status();
  // A server that worked before has hung or crashed, so a restart may well succeed.
  if (server.ok() && (*server)->HasWorked() && !absl::IsCancelled(failure)) {
    return WithErrorTextOf(failure, absl::UnavailableError(failure.message()));
  }
  const bool may_pass = absl::IsUnavailable(failure) || absl::IsAborted(failure);
  if (!may_pass) entry.start_failure = failure;
  return failure;
}

// A stored pin may contain a secret, so mask it to make it comparable with the server's masked
// definition.
absl::Status ToolAccess::LoadPins(Entry& entry, const HostedServer& server) {
  ASSIGN_OR_RETURN(ToolList stored, mcp_deps_.pins.List(ScopeOf(entry)));
  ASSIGN_OR_RETURN(entry.pins, server.MaskDefinitions(std::move(stored)));
  return absl::OkStatus();
}

absl::Status ToolAccess::PinNewTools(Entry& entry, const Listing& listing) {
  const PinScope scope = ScopeOf(entry);
  RETURN_IF_ERROR(LoadPins(entry, *listing.server));
  ToolList fresh;
  size_t bytes = 0;
  for (const auto& [name, definition] : *listing.tools) {
    if (entry.pins.contains(name) || !Allow(entry, name).ok()) continue;
    fresh[name] = definition;
    bytes += definition.size();
  }
  if (fresh.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(mcp_deps_.pins.CheckRoom(scope.uid, bytes));
  for (const auto& [name, definition] : fresh) {
    RETURN_IF_ERROR(RecordPin("tool_pin", entry, name, definition));
    RETURN_IF_ERROR(mcp_deps_.pins.Add(scope, name, definition));
  }
  // Reload, since another client may have pinned the same tools first.
  return LoadPins(entry, *listing.server);
}

v1::McpTool ToolAccess::DecideTool(const Entry& entry, const ToolList& tools,
                                   const std::string& name) const {
  v1::McpTool tool;
  tool.set_name(name);
  const auto rule = [&tool](v1::McpTool::State state, absl::string_view reason) {
    tool.set_state(state);
    tool.set_reason(std::string(reason));
    return tool;
  };
  if (const absl::Status allowed = Allow(entry, name); !allowed.ok()) {
    return rule(v1::McpTool::REFUSED, allowed.message());
  }
  const auto offered = tools.find(name);
  const auto pin = entry.pins.find(name);
  if (offered == tools.end() || pin == entry.pins.end()) {
    return rule(v1::McpTool::MISSING, "the server offers no tool named " + Quote(name));
  }
  tool.set_pinned(pin->second);
  if (pin->second == offered->second) return rule(v1::McpTool::READY, "");
  tool.set_current(offered->second);
  return rule(v1::McpTool::CHANGED,
              "blocked: the description or schema of " + Quote(name) +
                  " has changed since it was pinned; a person can review and accept the change "
                  "with `sandyctl import --repin`");
}

v1::McpServerStatus ToolAccess::Inspect(const std::string& server, const Watcher& watcher) {
  Entry& entry = entries_.at(server);
  v1::McpServerStatus status;
  status.set_name(server);
  if (entry.plan.ok()) DescribePlan(*entry.plan, status);
  const absl::MutexLock lock(&entry.mutex);
  absl::StatusOr<Listing> listing = List(entry, watcher);
  // Retry once, for example in case a remote server has restarted since the last call.
  if (absl::IsUnavailable(listing.status())) listing = List(entry, watcher);
  const absl::Status pinned = listing.ok() ? PinNewTools(entry, *listing) : listing.status();
  if (!pinned.ok()) {
    status.set_error(FullDetail(pinned));
    return status;
  }
  status.set_exposed_tools(listing->tools->size());
  if (entry.settings->allowed_tools().empty()) ListOffered(grant_, *listing->tools, status);
  std::set<std::string> seen;
  for (const std::string& name : entry.settings->allowed_tools()) {
    if (seen.insert(name).second) *status.add_tools() = DecideTool(entry, *listing->tools, name);
  }
  return status;
}

absl::Status ToolAccess::Repin(const v1::RepinToolsRequest& request, const Watcher& watcher) {
  RETURN_IF_ERROR(Find(request.server()).status());
  Entry& entry = entries_.at(request.server());
  const absl::MutexLock lock(&entry.mutex);
  const absl::StatusOr<Listing> listing = List(entry, watcher);
  if (!listing.ok()) return absl::InternalError(FullDetail(listing.status()));

  ToolList accepted;
  size_t bytes = 0;
  for (const auto& [name, sha256] : request.tools()) {
    RETURN_IF_ERROR(Allow(entry, name));
    const auto offered = listing->tools->find(name);
    if (offered == listing->tools->end() || Sha256Hex(offered->second) != sha256) {
      return absl::FailedPreconditionError(
          "the tool " + Quote(name) + " is no longer as it was shown, so nothing was accepted");
    }
    accepted.insert(*offered);
    bytes += offered->second.size();
  }
  RETURN_IF_ERROR(mcp_deps_.pins.CheckRoom(server_owner_.subject.uid, bytes));
  for (const auto& [name, definition] : accepted) {
    RETURN_IF_ERROR(RecordPin("tool_repin", entry, name, definition));
    RETURN_IF_ERROR(mcp_deps_.pins.Replace(ScopeOf(entry), name, definition));
  }
  return mcp_deps_.audit.Sync();
}

PinScope ToolAccess::ScopeOf(const Entry& entry) const {
  return {server_owner_.subject.uid, config_.path(), entry.settings->name()};
}

absl::Status ToolAccess::RecordPin(const char* type, const Entry& entry, const std::string& tool,
                                   const std::string& definition) {
  const audit::Fields fields = {{"config", config_.path()},
                                {"server", entry.settings->name()},
                                {"tool", tool},
                                {"sha256", Sha256Hex(definition)}};
  return mcp_deps_.audit.Append(type, server_owner_.subject, fields).status();
}

}  // namespace sandy
