#pragma once

#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "lib/base/limits.h"
#include "policy/live.h"
#include "policy/name_resolver.h"
#include "sandyd/approvals/webhooks.h"
#include "sandyd/audit/checker.h"
#include "sandyd/audit/search_limiter.h"
#include "sandyd/audit/write_quota.h"
#include "sandyd/image/transfer.h"
#include "sandyd/mcp_servers/tool_access.h"
#include "sandyd/paced_check.h"
#include "sandyd/remote/shims.h"
#include "sandyd/remote/users.h"
#include "sandyd/replays/recording.h"
#include "sandyd/search/searches.h"
#include "sandyd/sessions/manager.h"

namespace sandy {

// Loads the policy and logs its warnings. Every failure is PERMISSION_DENIED.
absl::StatusOr<policy::Policy> ReadPolicy(const std::string& path, policy::NameResolver& names);
std::string Sha256Of(const policy::Policy& policy);

// Owns the daemon's parts, in the order in which they depend on each other.
struct Daemon {
  // Locks the state folder, and repairs what a crash left there.
  static absl::StatusOr<std::unique_ptr<Daemon>> Open(const std::string& state_folder,
                                                      const std::string& policy_path);

  // Writes the start-up audit records that are still pending. On a full disk they stay pending.
  absl::Status RecordStart() const;

  // Ends all runs, servers, builds and calls to webhooks.
  void Stop() const;
  // Call after Stop and after the last RPC has ended, so that the saved head covers every record.
  void RecordStop();

  McpDeps mcp_deps() const {
    return {*servers, store->pins(), *audit, *images, *backends, *evidence, *approvals, *aws};
  }

  std::string policy_path;
  v1::Policy first_policy;  // Some settings are read only at the start.
  std::unique_ptr<policy::LivePolicy> policy;
  std::unique_ptr<policy::NameResolver> names;
  // Held through a whole reload, which may wait for the directory service.
  mutable absl::Mutex reload_mutex ABSL_ACQUIRED_BEFORE(policy_mutex);
  // Held while replacing the current policy, or ending the work that it forbids. Never held during
  // an account lookup.
  mutable absl::Mutex policy_mutex;
  std::string state_folder;
  Installation installation;
  UniqueFd state_lock;
  std::unique_ptr<DiskReserve> disk;
  std::unique_ptr<audit::Log> audit;
  std::unique_ptr<audit::Checker> audit_checker;
  std::unique_ptr<audit::SearchLimiter> audit_readers = std::make_unique<audit::SearchLimiter>();
  std::unique_ptr<audit::WriteQuota> report_quota = std::make_unique<audit::WriteQuota>(8 * kMiB);
  std::unique_ptr<Store> store;
  std::unique_ptr<HostKey> host_key;
  std::unique_ptr<EvidenceStore> evidence;
  std::unique_ptr<Approvals> approvals;
  std::unique_ptr<Jailer> jailer;
  std::unique_ptr<ImageStore> image_store;
  std::unique_ptr<ImageManager> images;
  std::unique_ptr<ImageTransfer> image_transfer;
  std::unique_ptr<Backends> backends;
  std::unique_ptr<GatewayPool> gateways;
  std::unique_ptr<Webhooks> webhooks;
  std::unique_ptr<WarmPool> pool;
  std::unique_ptr<Searches> searches;
  std::unique_ptr<PackageStore> packages;
  std::unique_ptr<SharedAws> aws;
  std::unique_ptr<McpServerPool> servers;
  std::unique_ptr<OutputCopies> copies;
  std::unique_ptr<Recordings> recordings;
  std::unique_ptr<RunManager> runs;
  std::unique_ptr<SessionManager> sessions;
  std::unique_ptr<Homes> homes;
  std::unique_ptr<RemoteUsers> remote_users;
  std::unique_ptr<RemoteShims> shims;
  std::unique_ptr<PacedCheck> database_check;
  std::unique_ptr<PacedCheck> audit_check;
};

}  // namespace sandy
