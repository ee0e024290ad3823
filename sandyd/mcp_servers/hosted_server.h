#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "sandy/internal/bridge.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/mcp_servers/masker.h"
#include "sandyd/mcp_servers/traffic.h"

namespace sandy {

// Definitions by name.
using ToolList = std::map<std::string, std::string>;

// One start of a third-party server: its sandbox, its gateway, and the line to its bridge. It
// decides nothing about calls. All that it gives of the server's own words is masked. Thread-safe.
//
// A request fails as UNAVAILABLE if it may be sent again; as ABORTED if the server ended while it
// had others in hand too, so that any of them may be the cause; and as DEADLINE_EXCEEDED or
// CANCELLED if the wait ended.
class HostedServer {
 public:
  struct Result {
    std::string texts;    // Each block, with a NUL after it.
    std::string json;     // If wanted.
    uint64_t masked = 0;  // How many secrets were masked: in the JSON if it is wanted.
  };

  // `subject.run` is new. `sandbox` is prepared, and trusts `gateway`.
  HostedServer(ServerPlan plan, audit::Log& audit, audit::Subject subject,
               std::shared_ptr<GatewayLink> gateway, ServerMasker masker,
               std::unique_ptr<Sandbox> sandbox);
  HostedServer(const HostedServer&) = delete;
  HostedServer& operator=(const HostedServer&) = delete;
  ~HostedServer() { Stop("it was no longer needed"); }

  // Claims the sandbox, starts the server and shakes hands. Call once, before all else.
  absl::Status Start(absl::Duration timeout, const KeepWaiting& keep_waiting);

  // Asks again if the last list is from before `fresh_since`, or the server has announced a change.
  absl::StatusOr<std::shared_ptr<const ToolList>> Tools(absl::Time fresh_since,
                                                        absl::Duration timeout,
                                                        const KeepWaiting& keep_waiting);

  // Masks the config's secrets, and no others: a pin must not change when the rules do.
  absl::StatusOr<ToolList> MaskDefinitions(ToolList tools) const;

  absl::StatusOr<Result> Call(const bridge::Call& call, absl::Duration timeout,
                              const KeepWaiting& keep_waiting);

  // Whether it takes no new calls: it has ended, or has timed out and could be stuck.
  bool IsSpent() const;
  bool Suits(const Image& image) const { return !IsSpent() && gateway_->Suits(image); }
  absl::Time last_used() const;
  // Whether it has ever listed its tools.
  bool HasWorked() const;
  const std::string& id() const { return subject_.run; }

  // Returns at once. The first cause counts.
  void Stop(const std::string& cause);

  // For the audit log.
  std::string MaskArguments(std::string arguments) const {
    return masker_.MaskWords(std::move(arguments)).texts;
  }

 private:
  // On a failure, `listener_` has not started.
  absl::Status Connect();
  void RecordStop(const std::string& cause);
  absl::StatusOr<bridge::FromBridge> Ask(bridge::ToBridge request, absl::Duration timeout,
                                         const KeepWaiting& keep_waiting);
  absl::Status Interpret(bridge::FromBridge answer, const bridge::ToBridge& request) const;
  bool MasksByRules(const bridge::Call& call) const;
  // The end of what it has printed. Call without `mutex_`.
  MaskedTexts LastOutput() const;
  void Send(const bridge::ToBridge& message);

  // On `listener_`.
  void Listen();
  // Gives the bridge's last message, if it sent one.
  bridge::FromBridge RunInForeground();
  bool Drain(int fd);

  const ServerPlan plan_;
  audit::Log& audit_;
  const audit::Subject subject_;
  ServerTraffic traffic_;
  const std::shared_ptr<GatewayLink> gateway_;
  const ServerMasker masker_;
  const std::unique_ptr<Sandbox> sandbox_;

  std::mutex send_mutex_;
  mutable std::mutex mutex_;
  std::condition_variable answered_;
  uint32_t last_id_ = 0;
  std::map<uint32_t, std::optional<bridge::FromBridge>> asked_;
  std::shared_ptr<const ToolList> tools_;
  absl::Time listed_at_ = absl::InfinitePast();  // When `tools_` was asked for.
  absl::Time changed_at_ = absl::InfinitePast();
  absl::Time last_used_ = absl::Now();
  std::string last_output_;  // Not yet masked.
  bool retired_ = false;
  std::string stop_cause_;
  absl::Status ended_;  // What unanswered requests get. OK until then.

  std::jthread listener_;  // Last, so that it is joined first.
};

}  // namespace sandy
