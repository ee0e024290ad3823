#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <absl/time/time.h>

#include "client/rpc/daemon.h"
#include "lib/base/status.h"

namespace sandy::client {

// The credentials from one source: the IMDS port, one AWS profile or one Kubernetes context.
using Renewal = v1::RenewCredentialsRequest;

struct CredentialSource {
  // Whether the run may need to read this source again after `first`.
  bool NeedsRenewer() const;

  std::string id;    // See lib/base/credential_sources.h.
  std::string name;  // For a message: "the AWS credentials".
  Renewal first;     // What the run starts with, if anything.
  std::function<absl::StatusOr<Renewal>(const std::stop_token&)> read;
  bool on_demand = false;  // It is also read when the run asks.
  // For a source that can change without notice, such as a file.
  absl::Duration reread_every = absl::InfiniteDuration();
};

// A source that fails with `why` whenever it is read.
CredentialSource FailingSource(const std::string& id, const absl::Status& why);

// Those of `sources` that sandyd has `accepted`, and that need a Renewer.
std::vector<CredentialSource> SourcesToRenew(std::vector<CredentialSource> sources,
                                             const v1::Run& accepted);

// How long to wait before reading credentials again, when those in use have `left` to live.
absl::Duration RenewalDelay(absl::Duration left);

// Keeps one run supplied with credentials. Each source has a thread of its own, so that a slow one
// delays no other.
class Renewer {
 public:
  using Sender = std::function<absl::Status(const Renewal&)>;

  // `send` is called from several threads at once.
  Renewer(const std::vector<CredentialSource>& sources, Sender send);

  // Reads the source with this id now, and sends the answer even if it is unchanged or a failure.
  void Want(const std::string& id);

  // Ends the threads. Returns a warning for each source whose credentials were expired for part of
  // the run, with the reason.
  std::vector<std::string> Finish();

 private:
  absl::Status RenewUntilStopped(const CredentialSource& source, absl::Duration head_start,
                                 const std::stop_token& stop);
  // Returns true as soon as the source is wanted, or false after `most` or a stop.
  bool AwaitWant(const std::string& id, absl::Duration most, const std::stop_token& stop);

  const Sender send_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::string> wanted_;
  std::vector<absl::Status>
      expiry_errors_;  // One for each thread, which owns it until it is joined.
  std::vector<std::jthread> threads_;
};

Renewer::Sender SenderFor(const Daemon& daemon, const std::string& run_id);

}  // namespace sandy::client
