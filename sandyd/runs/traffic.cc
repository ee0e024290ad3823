#include "sandyd/runs/traffic.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"
#include "lib/base/text.h"
#include "sandyd/egress/upstream.h"
#include "sandyd/runs/result.h"
#include "sandyd/runs/rulings.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr int kMaxRefusalsInResult = 50;
constexpr int kMaxAccountsInResult = 200;
constexpr size_t kMaxActionBytes = 300;

}  // namespace

gateway::Verdict RunTraffic::Judge(const gateway::Intent& intent) {
  Ruling ruling = Rule(intent, order_, aws_table_);
  policy::Decision& decision = ruling.decision;
  // This also bounds what one run can add to the audit log.
  if (const uint32_t most = order_.grant.limits().requests(); ++requests_ > most) {
    decision = {false, absl::StrCat("the script made more than ", most,
                                    " requests, which is the grant's limits.requests")};
    run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, decision.reason));
  }
  gateway::Verdict verdict;
  if (decision.allowed && intent.has_egress()) {
    const absl::Status routed = Route(order_.grant.egress(ruling.egress_rule), intent, verdict);
    if (!routed.ok()) decision = {false, Message(routed)};
  }

  const std::string action = Printable(Utf8Prefix(ruling.action, kMaxActionBytes));
  audit::Fields fields = {{"action", action},
                          {"host", intent.host()},
                          {"method", intent.method()},
                          {"path", intent.path()}};
  fields.insert(fields.end(), ruling.details.begin(), ruling.details.end());
  fields.emplace_back("decision", decision.allowed ? "allowed" : "refused");
  fields.emplace_back("reason", decision.reason);
  const absl::StatusOr<uint64_t> seq = audit_.Append("request", run_.subject(), fields);
  if (!seq.ok()) {
    decision = {false, Message(seq.status())};
    run_.Stop(ResultOfError(seq.status()));
  }

  if (!decision.allowed) {
    verdict.Clear();
    verdict.set_reason(Printable(decision.reason));
    NoteRefusal(action, verdict.reason());
    return verdict;
  }
  verdict.set_allowed(true);
  in_flight_[intent.id()] = {static_cast<int64_t>(*seq), action};
  if (intent.has_aws()) NoteAccount(intent.aws());
  return verdict;
}

// A secret reaches the gateway only here, with a request that its own rule has allowed.
absl::Status RunTraffic::Route(const v1::EgressGrant& rule, const gateway::Intent& intent,
                               gateway::Verdict& verdict) {
  gateway::Upstream& upstream = *verdict.mutable_upstream();
  if (rule.connect_to().empty()) {
    upstream.set_host(intent.host());
    upstream.set_port(rule.port());
    upstream.set_any_address(ParseAddress(rule.host()).has_value());
    *upstream.mutable_private_cidrs() = rule.private_cidrs();
  } else {
    ASSIGN_OR_RETURN(const policy::Endpoint to, policy::Endpoint::ParseHostPort(rule.connect_to()));
    upstream = ToDirectUpstream(to);
  }
  upstream.set_tls(intent.egress().tls() && !rule.opaque_tcp());
  if (!rule.has_inject_header()) return absl::OkStatus();

  const v1::InjectedHeader& header = rule.inject_header();
  const auto [entry, is_new] = secrets_.try_emplace(header.file());
  absl::StatusOr<std::string>& secret = entry->second;
  if (is_new) secret = ReadSecretLine(header.file());
  if (is_new && !secret.ok())
    secret = HideFromUser(secret.status(), "the secret for " + rule.host());
  RETURN_IF_ERROR(secret.status());
  verdict.set_header_name(absl::AsciiStrToLower(header.name()));
  verdict.set_header_value(header.prefix() + *secret);
  verdict.set_secret(*secret);
  return absl::OkStatus();
}

void RunTraffic::NoteAccount(const gateway::AwsCall& call) {
  v1::AccountUse use;
  use.set_profile(Printable(call.profile()));
  use.set_role_arn(Printable(call.assumed_role_arn()));
  use.set_account_id(Printable(call.account_id()));
  use.set_region(Printable(call.region()));
  if (summary_.accounts_size() < kMaxAccountsInResult &&
      accounts_.insert(use.SerializeAsString()).second) {
    *summary_.add_accounts() = std::move(use);
  }
}

void RunTraffic::Completed(const gateway::Completion& completion) {
  const auto request = in_flight_.extract(completion.id());
  if (request.empty()) return;
  const absl::StatusOr<uint64_t> seq =
      audit_.Append("response", run_.subject(),
                    {{"request", request.mapped().seq},
                     {"action", request.mapped().action},
                     {"status", completion.status()},
                     {"requestBytes", static_cast<int64_t>(completion.request_bytes())},
                     {"responseBytes", static_cast<int64_t>(completion.response_bytes())},
                     {"error", completion.error()}});
  if (!seq.ok()) run_.Stop(ResultOfError(seq.status()));
}

void RunTraffic::GatewayLost() {
  gateway::Completion unknown;
  unknown.set_error("the gateway stopped, so the outcome is unknown");
  while (!in_flight_.empty()) {
    unknown.set_id(in_flight_.begin()->first);
    Completed(unknown);
  }
  run_.Stop(MakeResult(v1::RunResult::FAILED,
                       "the gateway stopped, so the run lost its network; run the script again"));
}

void RunTraffic::NoteRefusal(const std::string& action, const std::string& reason) {
  for (v1::Refusal& refusal : *summary_.mutable_refusals()) {
    if (refusal.action() != action || refusal.reason() != reason) continue;
    refusal.set_count(refusal.count() + 1);
    return;
  }
  if (summary_.refusals_size() == kMaxRefusalsInResult) return;
  v1::Refusal& refusal = *summary_.add_refusals();
  refusal.set_action(action);
  refusal.set_reason(reason);
  refusal.set_count(1);
}

}  // namespace sandy
