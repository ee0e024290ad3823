#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "sandy/internal/bridge.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/mcp_servers/masker.h"
#include "sandyd/mcp_servers/read_credentials.h"
#include "sandyd/mcp_servers/traffic.h"

namespace sandy {

// Maps each tool's name to its definition.
using ToolList = std::map<std::string, std::string>;

// One running instance of a third-party server: its sandbox, its gateway, and the channel to its
// bridge. It does not authorize calls. All text from the server that it returns is masked.
// Thread-safe.
//
// A request fails as UNAVAILABLE if it may be retried. It fails as ABORTED if the server ended with
// several requests in flight, so that any of them may be the cause. It fails as DEADLINE_EXCEEDED
// or CANCELLED if the wait ended.
class HostedServer {
 public:
  struct Result {
    std::string texts;  // Each block, with a NUL after it.
    std::string json;   // Set only if the call asked for it.
    // How many secrets were masked in `json` if it was asked for, or else in `texts`.
    uint64_t masked = 0;
  };

  // `subject.run` must be a new id. `sandbox` must be prepared, and trust `gateway`'s CA.
  HostedServer(ServerPlan plan, const TrafficDeps& deps, audit::Subject subject,
               std::shared_ptr<GatewayLink> gateway, ServerMasker masker,
               std::unique_ptr<Sandbox> sandbox);
  HostedServer(const HostedServer&) = delete;
  HostedServer& operator=(const HostedServer&) = delete;
  ~HostedServer() { Stop("it was no longer needed"); }

  // Claims the sandbox, starts the server and does the MCP handshake. Call once, before any other
  // method.
  absl::Status Start(OperatorSecrets& operator_secrets, absl::Duration timeout,
                     const KeepWaiting& keep_waiting);

  // Gives the gateway whichever credentials of `access` are newer than its own. `access` must be of
  // a plan with this server's fingerprint.
  absl::Status Renew(const RunAccess& access, absl::Time read_at, OperatorSecrets& operator_secrets,
                     const KeepWaiting& keep_waiting);

  // Returns the server's tools. Fetches them again if the cached list is older than `fresh_since`,
  // or the server has announced a change.
  absl::StatusOr<std::shared_ptr<const ToolList>> Tools(absl::Time fresh_since,
                                                        absl::Duration timeout,
                                                        const KeepWaiting& keep_waiting);

  // Masks only the config's secrets, because a pin must not change when the masking rules do.
  absl::StatusOr<ToolList> MaskDefinitions(ToolList tools) const;

  absl::StatusOr<Result> Call(const bridge::Call& call, absl::Duration timeout,
                              const KeepWaiting& keep_waiting);

  // Whether it takes no new calls: it has ended, or has timed out and could be stuck.
  bool IsSpent() const;
  bool IsUsableWith(const Image& image) const {
    return !IsSpent() && gateway_->IsUsableWith(image);
  }
  absl::Time last_used() const;
  // Whether it has ever listed its tools.
  bool HasWorked() const;
  const std::string& id() const { return subject_.run; }

  // Asks the server to stop, without waiting. Only the first cause is kept.
  void Stop(const std::string& cause);

  // Masks a call's arguments for the audit log.
  std::string MaskArguments(std::string arguments) const {
    return masker_.MaskWords(std::move(arguments)).texts;
  }

 private:
  // On a failure, `listener_` has not started.
  absl::Status Connect(OperatorSecrets& operator_secrets, const KeepWaiting& keep_waiting);
  // Adds the credentials that the operator holds.
  absl::StatusOr<RunAccess> Complete(const RunAccess& access, OperatorSecrets& operator_secrets,
                                     const KeepWaiting& keep_waiting) const;
  void RecordStop(const std::string& cause);
  absl::StatusOr<bridge::FromBridge> Ask(bridge::ToBridge request, absl::Duration timeout,
                                         const KeepWaiting& keep_waiting);
  absl::Status Interpret(bridge::FromBridge answer, const bridge::ToBridge& request) const;
  bool MasksByRules(const bridge::Call& call) const;
  // The masked tail of the server's output.
  MaskedTexts LastOutput() const ABSL_LOCKS_EXCLUDED(mutex_);
  void Send(const bridge::ToBridge& message);

  // Runs on `listener_`.
  void Listen();
  // Reads messages and output until the bridge ends. Returns its final message, if it sent one.
  bridge::FromBridge ReadUntilBridgeEnds();
  bool Drain(int fd);

  const ServerPlan plan_;
  audit::Log& audit_;
  const audit::Subject subject_;
  ServerTraffic traffic_;
  const std::shared_ptr<GatewayLink> gateway_;
  const ServerMasker masker_;
  const std::unique_ptr<Sandbox> sandbox_;

  absl::Mutex renew_mutex_;
  HeldCredentials credentials_ ABSL_GUARDED_BY(renew_mutex_);

  absl::Mutex send_mutex_;
  mutable absl::Mutex mutex_;
  SteadyCondVar answered_;
  uint32_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uint32_t, std::optional<bridge::FromBridge>> asked_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const ToolList> tools_ ABSL_GUARDED_BY(mutex_);
  // When the request for `tools_` was sent.
  absl::Time listed_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time changed_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time last_used_ ABSL_GUARDED_BY(mutex_) = absl::Now();
  std::string last_output_ ABSL_GUARDED_BY(mutex_);  // Not yet masked.
  bool retired_ ABSL_GUARDED_BY(mutex_) = false;
  std::string stop_cause_ ABSL_GUARDED_BY(mutex_);
  // The error for unanswered requests. OK until the server has ended.
  absl::Status ended_ ABSL_GUARDED_BY(mutex_);

  std::jthread listener_;  // Last, so that it is joined first.
};

}  // namespace sandy
