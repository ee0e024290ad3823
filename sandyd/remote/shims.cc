#include "sandyd/remote/shims.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/remote_layout.h"
#include "policy/oidc.h"

namespace sandy {
namespace {

constexpr size_t kMaxShimsPerUser = 8;
// When there are too many shims, one that has had no call for this long makes room.
constexpr absl::Duration kIdleWhenCrowded = absl::Seconds(10);

// What a shim takes from its user's grant when it starts. If that changes, another shim is started.
std::string StartSettingsOf(const v1::Grant& grant, const ShimConfig& config) {
  return absl::StrCat(grant.limits().home_mb(), " ", config.Digest());
}

// A call that began while its user was signed in may go on for this long afterwards.
absl::Duration LongestCall(const v1::Limits& limits) {
  return absl::Seconds(limits.wait_seconds() + limits.timeout_seconds()) + absl::Minutes(1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RemoteShims>> RemoteShims::Create(const ShimJail::Deps& deps,
                                                                 const policy::LivePolicy& policy,
                                                                 audit::Log& audit) {
  ASSIGN_OR_RETURN(UniqueFd listeners, OwnFd(epoll_create1(EPOLL_CLOEXEC), "epoll_create"));
  return std::make_unique<RemoteShims>(deps, policy, audit, std::move(listeners));
}

absl::StatusOr<std::shared_ptr<ShimJail>> RemoteShims::Acquire(const policy::GrantSnapshot& user,
                                                               absl::Time signed_in_until) {
  const ShimConfig config = ShimConfig::Read(user.grant.mcp());
  ASSIGN_OR_RETURN(const std::shared_ptr<Entry> entry,
                   Reserve(user, StartSettingsOf(user.grant, config), signed_in_until));
  absl::call_once(entry->start_once, [&] { entry->started = Start(*entry, config); });
  const absl::MutexLock lock(&mutex_);
  if (!entry->started.ok()) {
    entry->is_retired = true;
    --entry->calls;
    return entry->started;
  }
  return std::shared_ptr<ShimJail>(entry->jail.get(), [this, entry](ShimJail*) {
    const absl::MutexLock release_lock(&mutex_);
    --entry->calls;
    entry->last_call = absl::Now();
  });
}

absl::StatusOr<std::shared_ptr<RemoteShims::Entry>> RemoteShims::Reserve(
    const policy::GrantSnapshot& user, const std::string& start_settings,
    absl::Time signed_in_until) {
  const uint32_t most = policy_.Get()->proto().oidc().active_users();
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<Entry> found;
  size_t own_shims = 0;
  size_t own_calls = 0;
  for (const std::shared_ptr<Entry>& entry : entries_) {
    if (entry->user.caller.uid() != user.caller.uid()) continue;
    ++own_shims;
    own_calls += entry->calls;
    if (entry->is_retired || entry->user.caller != user.caller) continue;
    entry->is_retired =
        (entry->jail && entry->jail->HasEnded()) || entry->start_settings != start_settings;
    if (!entry->is_retired) found = entry;
  }
  if (own_calls >= remote::kMaxCallsPerShim) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you have ", own_calls, " calls in progress, which is the limit"));
  }
  if (!found && own_shims >= kMaxShimsPerUser) {
    return absl::ResourceExhaustedError(
        "you are signed in with too many different sets of groups; try again in a few minutes");
  }
  if (!found && entries_.size() >= most) {
    return absl::ResourceExhaustedError(
        "this host has as many active users as the policy's oidc.active_users; try again soon");
  }
  if (!found) found = entries_.emplace_back(std::make_shared<Entry>(user, start_settings));
  ++found->calls;
  found->signed_in_until = std::max(found->signed_in_until, signed_in_until);
  return found;
}

absl::Status RemoteShims::Start(Entry& entry, const ShimConfig& config) {
  RETURN_IF_ERROR(RecordSignIn(entry.user));
  ASSIGN_OR_RETURN(std::unique_ptr<ShimJail> jail,
                   ShimJail::Start(deps_, entry.user, policy_.Get()->proto().oidc(), config));
  epoll_event event = {.events = EPOLLIN, .data = {.fd = jail->listener()}};
  const absl::MutexLock lock(&mutex_);
  entry.jail = std::move(jail);
  return Sys(epoll_ctl(listeners_.get(), EPOLL_CTL_ADD, event.data.fd, &event), "epoll_ctl");
}

absl::Status RemoteShims::RecordSignIn(const policy::GrantSnapshot& user) {
  const policy::SignIn& sign_in = *user.caller.sign_in();
  std::vector<std::string> groups;
  std::ranges::set_intersection(sign_in.groups, policy::RemoteGroupsIn(policy_.Get()->proto()),
                                std::back_inserter(groups));
  const audit::Fields fields = {{"issuer", sign_in.issuer},
                                {"subject", sign_in.subject},
                                {"groups", groups},
                                {"grant", user.grant.name()}};
  return audit_.Append("remote_sign_in", {user.caller.uid(), user.caller.Label()}, fields).status();
}

absl::StatusOr<RemoteShims::Connection> RemoteShims::Accept() {
  const absl::MutexLock lock(&mutex_);
  epoll_event event = {};
  if (epoll_wait(listeners_.get(), &event, 1, 0) == 1) {
    for (const std::shared_ptr<Entry>& entry : entries_) {
      if (!entry->jail || entry->jail->listener() != event.data.fd) continue;
      ASSIGN_OR_RETURN(
          UniqueFd socket,
          OwnFd(accept4(event.data.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC), "accept"));
      return Connection{std::move(socket), entry->user.caller};
    }
  }
  return absl::NotFoundError("no shim is connecting");
}

void RemoteShims::Sweep(const std::function<bool(uid_t)>& has_runs) {
  const std::shared_ptr<const policy::Policy> policy = policy_.Get();
  const v1::OidcSettings& oidc = policy->proto().oidc();
  std::vector<std::shared_ptr<Entry>> stopped;  // Destroyed after the lock is released.
  const absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  absl::Duration idle_limit = absl::Seconds(oidc.idle_seconds());
  if (entries_.size() >= oidc.active_users()) idle_limit = std::min(idle_limit, kIdleWhenCrowded);
  entries_.remove_if([&](const std::shared_ptr<Entry>& entry) {
    const auto& [caller, grant] = entry->user;
    const bool must_end = policy->GrantFor(caller) == nullptr ||
                          now > entry->signed_in_until + LongestCall(grant.limits());
    if (must_end && entry->jail) entry->jail->Kill();
    if (entry->calls > 0) return false;
    const bool is_unwanted =
        entry->is_retired || now > entry->signed_in_until || now - entry->last_call > idle_limit;
    if (!must_end && entry->jail && !entry->jail->HasEnded() &&
        (!is_unwanted || has_runs(caller.uid()))) {
      return false;
    }
    if (entry->jail) epoll_ctl(listeners_.get(), EPOLL_CTL_DEL, entry->jail->listener(), nullptr);
    stopped.push_back(entry);
    return true;
  });
}

size_t RemoteShims::count() const {
  const absl::MutexLock lock(&mutex_);
  return entries_.size();
}

}  // namespace sandy
