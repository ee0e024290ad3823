#include "gateway/credential_requests.h"

#include <absl/cleanup/cleanup.h>

#include "lib/base/credential_sources.h"

namespace sandy::gateway {
namespace {

// Longer than a client gives a credential helper.
constexpr std::chrono::seconds kAnswerTimeout{75};
// A script that retries in a loop must not have the user's login helper run in a loop.
constexpr std::chrono::seconds kPauseBetweenRequests{5};

}  // namespace

CredentialRequests::CredentialRequests(Executor executor, DaemonLink& daemon, const OpenRun& open)
    : executor_(std::move(executor)), daemon_(daemon), run_id_(open.run_id()) {
  for (const AwsIdentity& identity : open.identities()) {
    if (!identity.on_demand()) continue;
    sources_[AwsSource(identity.profile())].is_needed = !identity.has_credentials();
  }
  for (const Kubernetes& cluster : open.clusters()) {
    if (!cluster.on_demand()) continue;
    sources_[KubernetesSource(cluster.context())].is_needed = !cluster.has_credentials();
  }
}

Task<void> CredentialRequests::Await(std::string source) {
  const auto found = sources_.find(source);
  if (found == sources_.end() || closed_) co_return;
  Source& state = found->second;
  if (state.is_needed && !state.is_asked && Clock::now() >= state.not_before) {
    state.is_asked = true;
    ++state.times_asked;
    daemon_.SendCredentialsWanted(run_id_, source);
  }
  if (!state.is_asked) co_return;

  const auto waiter = waiters_.emplace(waiters_.end(), executor_);
  const absl::Cleanup leave = [&] { waiters_.erase(waiter); };
  const Clock::time_point deadline = Clock::now() + kAnswerTimeout;
  while (state.is_asked && !closed_ && Clock::now() < deadline) {
    co_await waiter->Wait(deadline - Clock::now());
  }
  if (state.is_asked) Answered(source, /*with_credentials=*/false);
}

void CredentialRequests::Rejected(const std::string& source) {
  const auto found = sources_.find(source);
  if (found != sources_.end()) found->second.is_needed = true;
}

void CredentialRequests::Answered(const std::string& source, bool with_credentials) {
  const auto found = sources_.find(source);
  if (found == sources_.end()) return;
  Source& state = found->second;
  if (state.is_asked && (!with_credentials || state.times_asked > 1)) {
    state.not_before = Clock::now() + kPauseBetweenRequests;
  }
  if (with_credentials) state.is_needed = false;
  state.is_asked = false;
  WakeAll();
}

void CredentialRequests::Close() {
  closed_ = true;
  WakeAll();
}

void CredentialRequests::WakeAll() {
  for (Signal& waiter : waiters_) waiter.Notify();
}

}  // namespace sandy::gateway
