// The policy's decision on one network request of a run or a hosted server.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/decision.h"
#include "policy/grant_uses.h"
#include "policy/observability.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/audit/log.h"

namespace sandy {

struct RequestDecision {
  std::string action;
  policy::Decision decision;
  audit::Fields details;  // What the audit record adds for this kind of target.
  int egress_rule = -1;
  bool is_write = false;  // The request may store the data that it sends.
  // The `prometheus` or `loki` block that allows it, in place of an egress rule.
  std::optional<policy::ObservabilityServer> server;
  // The account, cluster or host that an approval would be for. Empty if it is not established.
  std::string target;
  // How to decide it again under a later grant. Without it, no run's request is sent.
  std::optional<policy::GrantUse> use;
};

// Names a request by its method, host and path, for when it has no action name.
std::string RawName(const gateway::Intent& intent);

RequestDecision DecideEgressRequest(const gateway::Intent& intent, const v1::Grant& grant);

// Writes one sandbox's requests to the audit log, and turns decisions into verdicts for the
// gateway. After an error, nothing more can be recorded, and the sandbox must be stopped. Not
// thread-safe.
class RequestRecorder {
 public:
  // `grant` has the egress rules that RequestDecision::egress_rule indexes.
  RequestRecorder(audit::Log& audit, audit::Subject subject, const v1::Grant& grant)
      : audit_(audit), subject_(std::move(subject)), grant_(grant) {}

  // Counts a request. False past the grant's limit, which bounds what one sandbox adds to the log.
  bool HasRoom() { return ++requests_ <= grant_.limits().requests(); }

  // Records the request and then returns its verdict, so none is allowed before it is recorded.
  absl::StatusOr<gateway::Verdict> Enter(const gateway::Intent& intent, RequestDecision decided);
  absl::Status Complete(const gateway::Completion& completion);
  // Records every request in flight as having an unknown outcome. Call when the gateway is lost.
  absl::Status Abandon();

  // The first 50 distinct refusals, and then one entry that counts the rest.
  const std::vector<v1::Refusal>& refusals() const { return refusals_; }
  const std::vector<v1::MaskedValues>& masked() const { return masked_; }

 private:
  struct InFlight {
    int64_t seq;
    std::string action;
  };

  absl::Status Route(const RequestDecision& decided, const gateway::Intent& intent,
                     gateway::Verdict& verdict);
  absl::Status Inject(const v1::InjectedHeader& header, const std::string& host,
                      gateway::Verdict& verdict);
  void NoteRefusal(const std::string& action, const std::string& reason);
  void NoteMasked(const std::string& action, uint64_t count);

  audit::Log& audit_;
  const audit::Subject subject_;
  const v1::Grant& grant_;
  uint64_t requests_ = 0;
  std::map<uint64_t, InFlight> in_flight_;
  std::map<std::string, absl::StatusOr<std::string>> secrets_;  // By file; each is read once.
  std::vector<v1::Refusal> refusals_;
  std::vector<v1::MaskedValues> masked_;
};

gateway::Verdict Refusal(absl::string_view reason);

}  // namespace sandy
