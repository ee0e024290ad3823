#include "sandyd/mcp_servers/server_pool.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "policy/policy.h"
#include "sandyd/mcp_servers/failure.h"
#include "sandyd/mcp_servers/read_plan.h"
#include "sandyd/pool/specs.h"

namespace sandy {
namespace {

std::unique_ptr<policy::GrantTracker> TrackServer(const ServerOwner& server_owner,
                                                  const ServerPlan& plan) {
  return std::make_unique<policy::GrantTracker>(
      server_owner.tracker->live(), server_owner.snapshot(), std::vector{server_owner.UseOf(plan)});
}

}  // namespace

policy::GrantUse ServerOwner::UseOf(const ServerPlan& plan) const {
  return {"the MCP server " + Quote(plan.server.name()), "",
          [plan, caller = snapshot().caller, kind = backend_kind](const v1::Grant& grant) {
            return policy::GrantUse::Terms{
                {std::ranges::count(grant.backends(), kind) > 0 && plan.HoldsUnder(caller, grant)}};
          }};
}

McpServerPool::McpServerPool(PackageStore& packages, GatewayPool& gateways, audit::Log& audit,
                             ImageManager& images, SharedAws& aws, MaskedObjects& masked_objects)
    : packages_(packages),
      gateways_(gateways),
      audit_(audit),
      images_(images),
      aws_(aws),
      masked_objects_(masked_objects),
      reaper_([this](const std::stop_token& stop) { StopIdle(stop); }) {}

template <typename Predicate>
void McpServerPool::Drop(Slots& dropped, Predicate matches) {
  for (auto next = slots_.begin(); next != slots_.end();) {
    if (const auto slot = next++; slot->server && matches(*slot)) {
      dropped.splice(dropped.end(), slots_, slot);
    }
  }
}

absl::StatusOr<std::shared_ptr<HostedServer>> McpServerPool::Acquire(
    const ServerOwner& server_owner, const ServerPlan& plan, absl::Duration start_timeout,
    const Watcher& watcher) {
  const uid_t user = server_owner.subject.uid;
  const std::string key =
      absl::StrCat(user, " ", server_owner.backend_kind, " ", plan.Fingerprint(),
                   plan.HasHostTools() ? absl::StrJoin(server_owner.tool_prefixes, ":") : "");
  Slots dropped;
  const absl::MutexLock lock(&mutex_);
  for (;; changed_.WaitFor(&mutex_, absl::Milliseconds(50))) {
    if (stopping_ || !watcher.keep_waiting()) return absl::CancelledError("the wait was given up");
    // An unusable server with calls in flight keeps its slot, but its key is cleared so that no new
    // call finds it.
    const auto slot = std::ranges::find(slots_, key, &Slot::key);
    if (slot != slots_.end() && !slot->server) continue;
    if (slot != slots_.end() && slot->server->IsUsableWith(*server_owner.image)) {
      // The user may have logged in again, with other groups.
      if (slot->tracker->start().caller != server_owner.snapshot().caller) {
        slot->tracker = TrackServer(server_owner, plan);
      }
      return slot->server;
    }
    if (slot != slots_.end()) slot->key.clear();
    if (MakeRoom(user, plan.grant.mcp().servers(), dropped)) break;
  }
  const auto slot = slots_.insert(
      slots_.end(),
      {user, key, absl::Seconds(plan.grant.mcp().idle_seconds()), TrackServer(server_owner, plan)});
  mutex_.Unlock();
  dropped.clear();

  absl::StatusOr<std::shared_ptr<HostedServer>> started =
      Start(server_owner, plan, start_timeout, watcher);
  mutex_.Lock();
  if (started.ok() && !stopping_) {
    slot->server = *started;
  } else {
    slots_.erase(slot);
  }
  changed_.SignalAll();
  return started;
}

bool McpServerPool::MakeRoom(uid_t user, uint32_t most, Slots& dropped) {
  Drop(dropped,
       [&](const Slot& slot) { return slot.user == user && slot.key.empty() && slot.IsIdle(); });
  if (std::ranges::count(slots_, user, &Slot::user) < most) return true;
  const Slot* oldest = nullptr;
  for (const Slot& slot : slots_) {
    if (slot.user != user || !slot.IsIdle()) continue;
    if (oldest == nullptr || slot.server->last_used() < oldest->server->last_used()) oldest = &slot;
  }
  if (oldest == nullptr) return false;
  oldest->server->Stop("another needed its place under the grant's mcp.servers");
  Drop(dropped, [oldest](const Slot& slot) { return &slot == oldest; });
  return true;
}

absl::StatusOr<std::shared_ptr<HostedServer>> McpServerPool::Start(const ServerOwner& server_owner,
                                                                   const ServerPlan& plan,
                                                                   absl::Duration timeout,
                                                                   const Watcher& watcher) {
  const ToolPrefixes* tools = plan.HasHostTools() ? &server_owner.tool_prefixes : nullptr;
  if (tools != nullptr) RETURN_IF_ERROR(plan.CheckClearOf(*tools));
  ASSIGN_OR_RETURN(InstalledPackage package, Obtain(server_owner, plan, watcher));
  ASSIGN_OR_RETURN(std::shared_ptr<GatewayLink> gateway,
                   gateways_.StartUnshared(server_owner.quota_owner(), server_owner.image));
  ASSIGN_OR_RETURN(ServerMasker masker, ServerMasker::Make(plan, gateway));
  // Mask the arguments before hashing them, or a reader of the log could test guesses at a secret
  // against the hash.
  ASSIGN_OR_RETURN(const MaskedTexts arguments,
                   masker.Mask(absl::StrJoin(plan.server.args(), std::string(1, '\0')),
                               /*all_rules=*/false));
  ASSIGN_OR_RETURN(SandboxSpec spec, ServerSpec(server_owner.image, server_owner.subject.uid,
                                                plan.grant, gateway->ca_pem(), tools));
  // Charge the user's totals, since the plan's limits apply only to this server.
  spec.quota_owner = gateway->settings().quota_owner;
  spec.package = std::move(package.folder);
  spec.host_programs |= plan.server.has_program() && plan.server.program() != policy::kOwnNode;
  spec.shared = plan.folders;
  ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox, server_owner.backend->Prepare(spec));

  // The server outlives the session that started it, so its records name no session.
  const audit::Subject subject = {server_owner.subject.uid, server_owner.subject.user, "",
                                  RandomUuid()};
  std::vector<std::string> variables;
  for (const v1::McpVariable& variable : plan.server.env()) variables.push_back(variable.name());
  const audit::Fields fields = {{"server", plan.server.name()},
                                {"origin", plan.origin},
                                {"bin", plan.server.package().bin()},
                                {"argsHash", Sha256Hex(arguments.texts)},
                                {"variables", variables},
                                {"backend", policy::BackendName(server_owner.backend_kind)},
                                {"hosts", plan.Hosts()},
                                {"reads", DescribeReads(plan)},
                                {"readOnlyPaths", plan.Paths(/*writable=*/false)},
                                {"writablePaths", plan.Paths(/*writable=*/true)}};
  TrafficDeps deps = {audit_, aws_.usage, masked_objects_};
  if (plan.access) {
    ASSIGN_OR_RETURN(deps.aws_table, images_.AwsTable(*server_owner.image));
  }
  RETURN_IF_ERROR(audit_.Append("server_start", subject, fields).status());
  auto server = std::make_shared<HostedServer>(plan, deps, subject, std::move(gateway),
                                               std::move(masker), std::move(sandbox));
  const absl::Status started = server->Start(aws_.operator_secrets, timeout, watcher.keep_waiting);
  if (started.ok()) return server;
  server->Stop("it did not start");
  return WithErrorTextOf(started, Annotate(started, "startup failure"));
}

// Finds or installs the plan's package. The result has no folder if the plan has no package.
absl::StatusOr<InstalledPackage> McpServerPool::Obtain(const ServerOwner& server_owner,
                                                       const ServerPlan& plan,
                                                       const Watcher& watcher) {
  if (!plan.server.has_package()) return InstalledPackage();
  const std::string& spec = plan.server.package().spec();
  PackageKey key = {spec};
  if (plan.IsFromPypi()) {
    ASSIGN_OR_RETURN(key.python, FindHostPython(server_owner.tool_prefixes));
  }
  absl::StatusOr<InstalledPackage> package = packages_.Find(key);
  if (absl::IsNotFound(package.status()) && plan.offline) {
    return absl::FailedPreconditionError(
        spec + " is not installed yet, and the network is off; run `sandyctl check` once online");
  }
  if (absl::IsNotFound(package.status())) {
    package = packages_.Install(key, *server_owner.image, server_owner.subject,
                                server_owner.quota_owner(), watcher.progress, watcher.keep_waiting);
  }
  if (absl::IsCancelled(package.status())) return package.status();
  if (!package.ok()) {
    return WithServerErrorText(absl::InternalError("cannot install " + spec),
                               package.status().message());
  }
  const std::string& wanted = plan.server.package().integrity();
  if (wanted.empty() || wanted == package->integrity) return package;
  return absl::FailedPreconditionError(absl::StrCat("the integrity of ", spec, " is ",
                                                    package->integrity, ", and the config demands ",
                                                    Quote(wanted)));
}

std::shared_ptr<CallLimiter> McpServerPool::LimiterFor(uid_t user, const std::string& server) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<CallLimiter>& limiter = limiters_[{user, server}];
  if (!limiter) limiter = std::make_shared<CallLimiter>();
  changed_.SignalAll();
  return limiter;
}

size_t McpServerPool::ReserveThreads(uid_t user, size_t wanted) {
  constexpr size_t kMaxPerUser = 64;
  const absl::MutexLock lock(&mutex_);
  const size_t count = std::min(wanted, kMaxPerUser - reserved_threads_[user]);
  reserved_threads_[user] += count;
  return count;
}

void McpServerPool::ReleaseThreads(uid_t user, size_t count) {
  const absl::MutexLock lock(&mutex_);
  reserved_threads_[user] -= count;
}

size_t McpServerPool::StopWhere(
    const std::function<std::string(policy::GrantTracker&)>& objection) {
  Slots dropped;
  const absl::MutexLock lock(&mutex_);
  Drop(dropped, [&](const Slot& slot) {
    const std::string cause = objection(*slot.tracker);
    if (!cause.empty()) slot.server->Stop(cause);
    return !cause.empty();
  });
  return dropped.size();
}

size_t McpServerPool::size() {
  const absl::MutexLock lock(&mutex_);
  return slots_.size();
}

void McpServerPool::RetireAll() {
  Slots dropped;
  const absl::MutexLock lock(&mutex_);
  for (Slot& slot : slots_) slot.key.clear();
  Drop(dropped, [](const Slot& slot) { return slot.IsIdle(); });
}

void McpServerPool::Stop() {
  Slots dropped;
  const absl::MutexLock lock(&mutex_);
  stopping_ = true;
  Drop(dropped, [](const Slot& slot) {
    slot.server->Stop("sandyd is stopping");
    return true;
  });
}

void McpServerPool::StopIdle(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Slots dropped;
    const absl::MutexLock lock(&mutex_);
    changed_.WaitFor(&mutex_, stop, absl::InfiniteDuration(),
                     [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                       return !slots_.empty() || !limiters_.empty();
                     });
    changed_.WaitFor(&mutex_, stop, absl::Milliseconds(500), [] { return false; });
    Drop(dropped, [](const Slot& slot) {
      if (!slot.IsIdle()) return false;
      if (absl::Now() - slot.server->last_used() > slot.idle_time) slot.server->Stop("it was idle");
      return slot.key.empty() || slot.server->IsSpent();
    });
    std::erase_if(limiters_, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->IsSpent();
    });
  }
}

}  // namespace sandy
