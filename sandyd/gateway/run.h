#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "sandyd/gateway/aws/catalog.h"
#include "sandyd/gateway/aws/imds.h"
#include "sandyd/gateway/aws/screen.h"
#include "sandyd/gateway/budget.h"
#include "sandyd/gateway/daemon_link.h"
#include "sandyd/gateway/tls.h"

namespace sandy::gateway {

// What all runs share. It lasts as long as the process.
struct Shared {
  Executor executor;
  const Catalog& catalog;
  Authority& authority;
  Trust& trust;
  DaemonLink& daemon;
  Budget& held_bytes;
};

// Real keys, with the screen for replies to the requests that they signed.
struct RealKeys {
  explicit RealKeys(const Credentials& credentials);

  Keys keys;
  Screen screen;
  absl::Time expiry;
};

// The gateway's state for one sandbox. All that serves the sandbox shares ownership of it, so its
// destructor, which sends RunClosed, comes after the run's last Intent and Completion.
class Run {
 public:
  Run(const Shared& shared, const OpenRun& open);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  const Shared& shared() const { return shared_; }
  const std::string& id() const { return id_; }
  const Imds& imds() const { return imds_; }
  const std::optional<Upstream>& endpoint_override() const { return endpoint_override_; }
  Budget& held_bytes() { return held_bytes_; }

  // What `host` stands for, or why this run may not reach it.
  absl::StatusOr<Endpoint> FindEndpoint(absl::string_view host) const;

  // The keys to sign with now, or why there are none.
  absl::StatusOr<std::shared_ptr<const RealKeys>> CurrentKeys() const;
  void SetCredentials(const Credentials& credentials);

  // Reports a refused lookup or connection, once.
  void Notice(Intent::Kind kind, absl::string_view host, absl::string_view refusal);

 private:
  const Shared& shared_;
  std::string id_;
  bool aws_granted_;
  std::optional<Upstream> endpoint_override_;
  Imds imds_;
  Budget held_bytes_;
  std::shared_ptr<const RealKeys> keys_;
  std::set<std::string> noticed_;
};

}  // namespace sandy::gateway
