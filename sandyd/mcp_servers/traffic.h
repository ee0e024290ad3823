#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/mcp_servers/plan.h"
#include "sandyd/mcp_servers/read_authorizer.h"
#include "sandyd/runs/masked_reads.h"

namespace sandy {

// What is needed to decide and record a server's requests.
struct TrafficDeps {
  audit::Log& audit;
  AwsUsage& aws_usage;
  MaskedObjects& masked_objects;
  std::shared_ptr<const policy::AwsAccessTable> aws_table;  // Null unless the plan has `access`.
};

// The one place where a server's requests are decided, and its user's secrets are released.
class ServerTraffic final : public TrafficAuthorizer {
 public:
  // `plan` and `subject` must outlive this. `stop` ends the server, for the reason given.
  ServerTraffic(const ServerPlan& plan, const TrafficDeps& deps, const audit::Subject& subject,
                std::function<void(const std::string&)> stop);

  // The server's variables, as NAME=value, with a placeholder for each bound secret.
  const std::vector<std::string>& environment() const { return environment_; }

  gateway::Verdict Authorize(const gateway::Intent& intent) override;
  void Completed(const gateway::Completion& completion) override;
  void GatewayLost() override;

  // Describes the latest few refusals in a sentence, or returns an empty string. Thread-safe.
  std::string DescribeRefusals() const;
  // How many of its requests to AWS and Kubernetes have been refused. Thread-safe.
  uint64_t refused_reads() const { return refused_reads_; }

 private:
  RequestDecision DecideHostRequest(const gateway::Intent& intent) const;
  // Why the request may not carry the secret behind `placeholder`, or empty.
  std::string WhySecretRefused(const std::string& placeholder, const gateway::Intent& intent,
                               const v1::EgressGrant& rule) const;
  void AddSecrets(const gateway::Intent& intent, gateway::Verdict& verdict) const;
  void StopUnless(const absl::Status& recorded) const;

  const ServerPlan& plan_;
  const std::function<void(const std::string&)> stop_;
  std::vector<std::string> environment_;
  std::map<std::string, const v1::McpVariable*> bound_;  // By placeholder.

  std::atomic<uint64_t> refused_reads_ = 0;

  mutable absl::Mutex mutex_;
  std::optional<ReadAuthorizer> reads_ ABSL_GUARDED_BY(mutex_);
  MaskedReads masked_reads_ ABSL_GUARDED_BY(mutex_);
  RequestRecorder recorder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
