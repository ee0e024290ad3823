#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/approvals/in_flight.h"
#include "gateway/aws/catalog.h"
#include "gateway/aws/clock.h"
#include "gateway/aws/identities.h"
#include "gateway/aws/imds.h"
#include "gateway/aws/ownership_cache.h"
#include "gateway/budget.h"
#include "gateway/credential_requests.h"
#include "gateway/daemon_link.h"
#include "gateway/kubernetes/cluster.h"
#include "gateway/net/connection_cache.h"
#include "gateway/net/resolver.h"
#include "gateway/net/server_directory.h"
#include "gateway/net/tls.h"
#include "gateway/recording/recorder.h"
#include "gateway/replay/recorded_replies.h"
#include "lib/masking/rules.h"

namespace sandy::gateway {

// What all runs share. It lasts as long as the process.
struct SharedState {
  Executor executor;
  const Catalog& catalog;
  CertificateAuthority& authority;
  std::shared_ptr<TlsClientConfig> trust;
  Configure& network;
  DaemonLink& daemon;
  MemoryBudget& held_bytes;
  ConnectionCache& connection_cache;
  OwnershipCache& ownership;
  Resolver& resolver;
  AwsClocks& aws_clocks;
  MemoryBudget& recording_bytes;
};

// The gateway's state for one sandbox. All that serves the sandbox shares ownership of it, so its
// destructor, which sends RunClosed, comes after the run's last Intent and Completion.
class Run {
 public:
  Run(const SharedState& shared, const OpenRun& open, UniqueFd body_file,
      std::unique_ptr<RecordedReplies> replay);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  const SharedState& shared() const { return shared_; }
  const std::string& id() const { return id_; }
  const Imds& imds() const { return imds_; }
  MemoryBudget& held_bytes() { return held_bytes_; }
  masking::Rules& masking_rules() { return masking_rules_; }
  ServerDirectory& server_directory() { return server_directory_; }
  Identities& identities() { return identities_; }
  RunOwnership& ownership() { return ownership_; }
  bool confirms_signers() const { return confirms_signers_; }
  ApprovedInFlight& approved_in_flight() { return approved_in_flight_; }
  const Clusters& clusters() const { return clusters_; }
  CredentialRequests& credential_requests() { return credential_requests_; }
  // Null for a hosted server.
  RunRecording* recording() { return recording_ ? &*recording_ : nullptr; }
  // Null unless the run is a replay.
  RecordedReplies* replay() { return replay_.get(); }

  // Where requests for the AWS endpoint `host` go.
  Upstream AwsUpstream(const std::string& host) const;
  // The clock of AWS, or of the endpoint override if the run has one.
  AwsClock& aws_clock() const;

  void RenewCredentials(const Renew& renew);

  // Reports a refused lookup or connection, once.
  void ReportRefusal(Intent::Kind kind, absl::string_view host, absl::string_view refusal);

 private:
  const SharedState& shared_;
  std::string id_;
  std::optional<Upstream> endpoint_override_;
  std::vector<std::string> aws_private_cidrs_;
  Imds imds_;
  MemoryBudget held_bytes_;
  masking::Rules masking_rules_;
  ServerDirectory server_directory_;
  Identities identities_;
  RunOwnership ownership_;
  bool confirms_signers_;
  ApprovedInFlight approved_in_flight_;
  Clusters clusters_;
  CredentialRequests credential_requests_;
  std::optional<RunRecording> recording_;
  const std::unique_ptr<RecordedReplies> replay_;
  std::set<std::string> reported_refusals_;
};

}  // namespace sandy::gateway
