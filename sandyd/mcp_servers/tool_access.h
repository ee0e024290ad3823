#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "policy/caller.h"
#include "sandyd/approvals/run_approvals.h"
#include "sandyd/backends/registry.h"
#include "sandyd/evidence/evidence_store.h"
#include "sandyd/image/manager.h"
#include "sandyd/mcp_servers/server_pool.h"
#include "sandyd/store/tool_pins.h"

namespace sandy {

// The daemon's parts that servers need.
struct McpDeps {
  McpServerPool& server_pool;
  ToolPins& pins;
  audit::Log& audit;
  ImageManager& images;
  const Backends& backends;
  EvidenceStore& evidence;
  Approvals& approvals;
  SharedAws& aws;
};

// The tools that one config gives one user during a gather, a check or a run. Every tool call gets
// its server from StartAndVerify, so all callers are subject to the same allowlist and pins.
// Thread-safe.
class ToolAccess {
 public:
  struct Limits {
    uint32_t concurrent_calls;
    uint32_t calls_per_minute;
    uint32_t retries;
    absl::Duration timeout;
    bool needs_approval = false;
  };
  // A running server whose tool still matches its pin.
  struct VerifiedTool {
    std::shared_ptr<HostedServer> server;
    std::string origin;
    std::string tool_sha256;
    // These two are only for a tool that needs approval.
    std::string server_fingerprint;
    std::string settings;  // A masked "name: value" line for each that can decide what it acts on.
  };

  // Starts nothing.
  static absl::StatusOr<std::unique_ptr<ToolAccess>> Open(
      const McpDeps& mcp_deps, std::shared_ptr<policy::GrantTracker> tracker,
      const v1::McpConfig& config);
  ToolAccess(const McpDeps& mcp_deps, ServerOwner server_owner, v1::McpConfig config);

  const McpDeps& mcp_deps() const { return mcp_deps_; }
  const ServerOwner& server_owner() const { return server_owner_; }
  const v1::McpConfig& config() const { return config_; }

  // PERMISSION_DENIED unless the config and the grant both allow the tool, if only with
  // approval. Starts nothing.
  absl::StatusOr<Limits> Admit(const std::string& server, const std::string& tool) const;

  // Starts the server if necessary, and checks the tool's pin. PERMISSION_DENIED means that the
  // tool is refused. Any other error is a failure of the server.
  absl::StatusOr<VerifiedTool> StartAndVerify(const std::string& server, const std::string& tool,
                                              const Watcher& watcher);

  // `server` must be in the config.
  v1::McpServerStatus Inspect(const std::string& server, const Watcher& watcher);

  absl::Status Repin(const v1::RepinToolsRequest& request, const Watcher& watcher);

 private:
  struct Entry {
    const v1::McpServer* settings;
    absl::StatusOr<ServerPlan> plan;

    absl::Mutex mutex;  // Held while the server starts.

    // Cached, so that later calls do not wait for the same failure.
    absl::Status start_failure ABSL_GUARDED_BY(mutex);
    std::map<std::string, std::string> pins ABSL_GUARDED_BY(mutex);
  };
  struct Listing {
    std::shared_ptr<HostedServer> server;
    std::shared_ptr<const ToolList> tools;
  };

  absl::StatusOr<const Entry*> Find(const std::string& server) const;
  absl::Status Allow(const Entry& entry, const std::string& tool) const;
  Limits LimitsOf(const Entry& entry) const;
  absl::StatusOr<Listing> List(Entry& entry, const Watcher& watcher)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(entry.mutex);
  absl::Status LoadPins(Entry& entry, const HostedServer& server)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(entry.mutex);
  absl::Status PinNewTools(Entry& entry, const Listing& listing)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(entry.mutex);
  v1::McpTool DecideTool(const Entry& entry, const ToolList& tools, const std::string& name) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(entry.mutex);

  PinScope ScopeOf(const Entry& entry) const;
  absl::Status RecordPin(const char* type, const Entry& entry, const std::string& tool,
                         const std::string& definition);

  const McpDeps mcp_deps_;
  const ServerOwner server_owner_;
  const v1::Grant& grant_;  // The one that the work started with.
  const v1::McpConfig config_;
  const absl::Time opened_at_ = absl::Now();
  std::map<std::string, Entry> entries_;
};

}  // namespace sandy
