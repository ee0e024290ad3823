#include "sandyd/mcp_servers/traffic.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/endpoint_path.h"
#include "lib/base/placeholder.h"
#include "lib/base/text.h"
#include "policy/egress.h"
#include "sandyd/mcp_servers/remote.h"

namespace sandy {
namespace {

constexpr size_t kRefusalsDescribed = 3;

bool IsBoundTo(const v1::McpVariable& variable, const gateway::Intent& intent) {
  return std::ranges::any_of(variable.hosts(), [&](const std::string& text) {
    const auto host = policy::ConfigHost::Parse(text);
    return host.ok() && host->Covers(intent.host(), intent.egress().port());
  });
}

// Any part of a remote server's path may be its token.
gateway::Intent WithEndpointMasked(gateway::Intent intent) {
  intent.set_recorded_path(MaskEndpointPath(intent.path()));
  return intent;
}

}  // namespace

ServerTraffic::ServerTraffic(const ServerPlan& plan, const TrafficDeps& deps,
                             const audit::Subject& subject,
                             std::function<void(const std::string&)> stop)
    : plan_(plan),
      stop_(std::move(stop)),
      masked_reads_(deps.masked_objects, subject),
      recorder_(deps.audit, subject, plan.grant) {
  if (plan.access) reads_.emplace(subject.uid, plan, deps.aws_table, deps.aws_usage);
  for (const v1::McpVariable& variable : plan.server.env()) {
    const bool is_bound = !variable.hosts().empty();
    const std::string seen = is_bound ? placeholder::NewBound() : variable.value();
    if (is_bound) bound_[seen] = &variable;
    environment_.push_back(variable.name() + "=" + seen);
  }
}

gateway::Verdict ServerTraffic::Authorize(const gateway::Intent& intent) {
  const absl::MutexLock lock(&mutex_);
  const bool is_read = reads_ && intent.kind() == gateway::Intent::REQUEST &&
                       (intent.has_aws() || intent.has_kubernetes());
  if (is_read && intent.aws().asks_for_checks()) return reads_->NeededChecks(intent.aws());
  RequestDecision decided = is_read ? reads_->Decide(intent) : DecideHostRequest(intent);
  decided.details.emplace_back("mcpServer", plan_.server.name());
  if (!recorder_.HasRoom()) {
    decided.decision = {false, absl::StrCat("it made more than ", plan_.grant.limits().requests(),
                                            " requests, which is the grant's limits.requests")};
    stop_(decided.decision.reason);
  }
  absl::StatusOr<gateway::Verdict> verdict = recorder_.Enter(
      plan_.server.has_remote() ? WithEndpointMasked(intent) : intent, std::move(decided));
  StopUnless(verdict.status());
  if (!verdict.ok()) return Refusal(verdict.status().message());
  if (verdict->allowed() && !is_read) AddSecrets(intent, *verdict);
  if (!verdict->allowed() && is_read) ++refused_reads_;
  if (verdict->allowed() && is_read) masked_reads_.Allowed(intent);
  // Other hosts' replies stay unmasked, since a server must be able to use the tokens that they
  // give it. Its tool results are masked instead. The grant's unmasked_actions are for scripts.
  verdict->set_unmasked(!is_read);
  return *std::move(verdict);
}

RequestDecision ServerTraffic::DecideHostRequest(const gateway::Intent& intent) const {
  // Replace the gateway's reason for refusing a lookup, which mentions the grant but not the
  // config.
  if (intent.kind() == gateway::Intent::LOOKUP) {
    return {RawName(intent),
            {false, plan_.offline ? "the network is off"
                                  : "a server reaches only hosts that are both in the config's "
                                    "allowed_network and in the grant's egress, and AWS only if "
                                    "its config has \"aws\""}};
  }
  if (intent.kind() != gateway::Intent::REQUEST || !intent.has_egress()) {
    return {RawName(intent),
            {false, intent.refusal().empty() ? "no grant allows it" : intent.refusal()}};
  }
  RequestDecision decided = DecideEgressRequest(intent, plan_.grant);
  if (!intent.refusal().empty()) decided.decision = {false, intent.refusal()};
  if (!decided.decision.allowed) return decided;
  decided.decision.reason = "the config and the grant both allow it";
  for (const std::string& placeholder : intent.egress().placeholders()) {
    const std::string obstacle =
        WhySecretRefused(placeholder, intent, plan_.grant.egress(decided.egress_rule));
    if (!obstacle.empty()) decided.decision = {false, obstacle};
  }
  return decided;
}

std::string ServerTraffic::WhySecretRefused(const std::string& placeholder,
                                            const gateway::Intent& intent,
                                            const v1::EgressGrant& rule) const {
  const auto bound = bound_.find(placeholder);
  if (bound == bound_.end()) return "it holds a placeholder that this server was not given";
  const v1::McpVariable& variable = *bound->second;
  const std::string secret = "the secret " + Quote(variable.name());
  if (!IsBoundTo(variable, intent)) {
    return secret + " is not bound to this host by the config's secret_hosts";
  }
  if (intent.egress().tls() || policy::LeadsToLoopback(rule)) return "";
  return secret + " is not sent in the clear";
}

// Call only for a request that DecideHostRequest has allowed.
void ServerTraffic::AddSecrets(const gateway::Intent& intent, gateway::Verdict& verdict) const {
  // Include secrets that this request does not use. The host may have stored one earlier, and the
  // gateway scans the reply for each.
  for (const auto& [placeholder, variable] : bound_) {
    if (IsBoundTo(*variable, intent))
      (*verdict.mutable_bound_secrets())[placeholder] = variable->value();
  }
  AddRemoteHeaders(plan_.server.remote(), intent, verdict);
}

void ServerTraffic::Completed(const gateway::Completion& completion) {
  const absl::MutexLock lock(&mutex_);
  if (reads_) reads_->Completed(completion);
  StopUnless(masked_reads_.Completed(completion));
  StopUnless(recorder_.Complete(completion));
}

void ServerTraffic::GatewayLost() {
  const absl::MutexLock lock(&mutex_);
  StopUnless(recorder_.Abandon());
  stop_("its gateway stopped");
}

void ServerTraffic::StopUnless(const absl::Status& recorded) const {
  if (!recorded.ok()) stop_(Message(recorded));
}

std::string ServerTraffic::DescribeRefusals() const {
  const absl::MutexLock lock(&mutex_);
  const std::vector<v1::Refusal>& all = recorder_.refusals();
  std::string text;
  for (size_t i = all.size() - std::min(all.size(), kRefusalsDescribed); i < all.size(); ++i) {
    absl::StrAppend(&text,
                    text.empty() ? "Since this server started, Sandy has refused it: " : "; ",
                    all[i].action(), " (", Utf8Prefix(all[i].reason(), 400), ")");
  }
  return text;
}

}  // namespace sandy
