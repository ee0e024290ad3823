#include "client/credentials/renewer.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::client {
namespace {

// Profiles that were resolved together expire together. Renewing each this much earlier than the
// one before keeps dozens of helpers from starting at once.
constexpr absl::Duration kStagger = absl::Seconds(3);

absl::Time ExpiryOf(const Renewal& renewal) {
  const int64_t ms = std::max(renewal.aws().expires_at_ms(), renewal.kubernetes().expires_at_ms());
  return ms == 0 ? absl::InfiniteFuture() : absl::FromUnixMillis(ms);
}

Renewal AnswerOf(const std::string& id, const absl::StatusOr<Renewal>& read) {
  Renewal answer = read.value_or(Renewal());
  answer.set_source(id);
  if (!read.ok()) answer.set_failure(ToValidUtf8(read.status().message()));
  return answer;
}

}  // namespace

bool CredentialSource::NeedsRenewer() const {
  return on_demand || ExpiryOf(first) != absl::InfiniteFuture() ||
         reread_every != absl::InfiniteDuration();
}

CredentialSource FailingSource(const std::string& id, const absl::Status& why) {
  return {
      .id = id, .name = "the credentials", .read = [why](const std::stop_token&) { return why; }};
}

std::vector<CredentialSource> SourcesToRenew(std::vector<CredentialSource> sources,
                                             const v1::Run& accepted) {
  std::erase_if(sources, [&ids = accepted.client_sources()](const CredentialSource& source) {
    return !source.NeedsRenewer() || std::count(ids.begin(), ids.end(), source.id) == 0;
  });
  return sources;
}

// Waiting half of the remaining lifetime renews short-lived credentials in time, and spaces out the
// retries when the source is down or has nothing newer yet. After expiry, the retries slow down
// again.
absl::Duration RenewalDelay(absl::Duration left) {
  if (left <= absl::ZeroDuration()) {
    return std::clamp(-left / 10, absl::Seconds(1), absl::Seconds(30));
  }
  return std::max({left - absl::Minutes(5), left / 2, absl::Milliseconds(100)});
}

Renewer::Renewer(const std::vector<CredentialSource>& sources, Sender send)
    : send_(std::move(send)), expiry_errors_(sources.size()) {
  for (const CredentialSource& source : sources) {
    threads_.emplace_back([this, source, index = threads_.size()](const std::stop_token& stop) {
      expiry_errors_[index] = RenewUntilStopped(source, kStagger * index, stop);
    });
  }
}

void Renewer::Want(const std::string& id) {
  const std::lock_guard lock(mutex_);
  wanted_.insert(id);
  changed_.notify_all();
}

bool Renewer::AwaitWant(const std::string& id, absl::Duration most, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_wanted = [&] { return wanted_.contains(id); };
  if (most == absl::InfiniteDuration()) {
    changed_.wait(lock, stop, is_wanted);
  } else {
    changed_.wait_for(lock, stop, absl::ToChronoMilliseconds(std::min(most, absl::Hours(24))),
                      is_wanted);
  }
  return wanted_.erase(id) > 0;
}

// Renews one source until `stop`. Returns an error with the cause if its credentials were ever left
// expired.
absl::Status Renewer::RenewUntilStopped(const CredentialSource& source, absl::Duration head_start,
                                        const std::stop_token& stop) {
  absl::Time expiry = ExpiryOf(source.first);
  std::string sent = AnswerOf(source.id, source.first).SerializeAsString();
  absl::Status last;
  absl::Status lapse;
  while (true) {
    const absl::Duration delay = RenewalDelay(expiry - absl::Now());
    const absl::Duration wait = std::max(delay - head_start, delay / 2);
    const bool is_wanted = AwaitWant(source.id, std::min(wait, source.reread_every), stop);
    if (!last.ok() && absl::Now() >= expiry) lapse = last;
    if (stop.stop_requested()) return Annotate(lapse, source.name + " expired during the run");

    const absl::StatusOr<Renewal> fresh = source.read(stop);
    if (stop.stop_requested()) {
      // Finish interrupted this attempt, so its error only shows that the source is slow.
      if (last.ok() && !fresh.ok()) last = absl::AbortedError("their source had not yet answered");
      continue;
    }
    last = fresh.status();
    const Renewal answer = AnswerOf(source.id, fresh);
    if (!is_wanted && answer.SerializeAsString() == sent) continue;
    if (const absl::Status taken = send_(answer); !taken.ok()) {
      last.Update(taken);
      // A request that waits for these credentials should learn why they do not come.
      if (is_wanted) send_(AnswerOf(source.id, taken)).IgnoreError();
      continue;
    }
    sent = answer.SerializeAsString();
    if (fresh.ok()) expiry = ExpiryOf(*fresh);
  }
}

std::vector<std::string> Renewer::Finish() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  std::vector<std::string> warnings;
  for (const absl::Status& lapse : expiry_errors_) {
    if (!lapse.ok()) warnings.push_back(Message(lapse));
  }
  return warnings;
}

Renewer::Sender SenderFor(const Daemon& daemon, const std::string& run_id) {
  return [daemon, run_id](Renewal renewal) {
    renewal.set_run_id(run_id);
    return daemon.RenewCredentials(renewal);
  };
}

}  // namespace sandy::client
