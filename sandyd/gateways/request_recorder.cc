#include "sandyd/gateways/request_recorder.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/hosts.h"
#include "lib/base/text.h"
#include "policy/egress.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr size_t kMaxRefusalsKept = 50;
constexpr size_t kMaxMaskedActionsKept = 50;
constexpr const char* kOtherActions = "other actions";
constexpr size_t kMaxActionBytes = 300;

absl::StatusOr<gateway::Upstream> UpstreamOf(const v1::EgressGrant& rule,
                                             const gateway::Intent& intent) {
  gateway::Upstream upstream;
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
  return upstream;
}

void AddTenantAndSigning(const policy::ObservabilityServer& server, gateway::Verdict& verdict) {
  const v1::ObservabilityGrant& block = *server.block;
  const auto add_tenant = [&](const char* name) {
    gateway::AddedHeader& header = *verdict.add_headers();
    header.set_name(name);
    header.set_value(block.tenant());
    header.set_is_tenant(true);
  };
  if (!block.tenant().empty()) {
    add_tenant(policy::kTenantHeader);
    if (server.api == policy::ReadApi::kPrometheus) add_tenant(policy::kThanosTenantHeader);
  }
  if (!block.has_sigv4()) return;
  gateway::Signing& signing = *verdict.mutable_signing();
  signing.set_signing_name("aps");
  signing.set_region(block.sigv4().region());
  signing.set_profile(block.sigv4().profile());
}

// Returns a host or path with its secrets masked, and masks them in the decision's action and
// reason too.
std::string Recorded(const std::string& part, const std::string& masked, RequestDecision& decided) {
  if (masked.empty()) return part;
  absl::StrReplaceAll({{part, masked}}, &decided.action);
  absl::StrReplaceAll({{part, masked}}, &decided.decision.reason);
  return masked;
}

}  // namespace

std::string RawName(const gateway::Intent& intent) {
  if (intent.kind() == gateway::Intent::LOOKUP) return "resolve " + intent.host();
  if (intent.method().empty())
    return intent.host().empty() ? "connect" : "connect to " + intent.host();
  return absl::StrCat(intent.method(), " ", intent.host(), intent.path());
}

RequestDecision DecideEgressRequest(const gateway::Intent& intent, const v1::Grant& grant) {
  const gateway::EgressCall& call = intent.egress();
  const policy::EgressRequest request = {intent.host(), call.port(),     call.tls(),
                                         call.opaque(), intent.method(), intent.path()};
  policy::EgressDecision decided = policy::DecideEgress(grant, request);
  return {
      .action = request.Name(),
      .decision = std::move(decided.decision),
      .details = {{"port", call.port()}},
      .egress_rule = decided.rule,
      .is_write = !decided.server && request.method != "GET" && request.method != "HEAD",
      .server = decided.server,
      .target = absl::StrCat(call.tls() ? "https://" : "http://", request.host, ":", request.port),
      .use = policy::UseOfEgress(request)};
}

gateway::Verdict Refusal(absl::string_view reason) {
  gateway::Verdict verdict;
  verdict.set_reason(Printable(reason));
  return verdict;
}

absl::StatusOr<gateway::Verdict> RequestRecorder::Enter(const gateway::Intent& intent,
                                                        RequestDecision decided) {
  policy::Decision& decision = decided.decision;
  gateway::Verdict verdict;
  if (decision.allowed && intent.has_egress()) {
    const absl::Status routed = Route(decided, intent, verdict);
    if (!routed.ok()) decision = {false, Message(routed)};
  }

  const std::string path = Recorded(intent.path(), intent.recorded_path(), decided);
  const std::string host = Recorded(intent.host(), intent.recorded_host(), decided);
  const std::string action = Printable(Utf8Prefix(decided.action, kMaxActionBytes));
  audit::Fields fields = {{"action", action},
                          {"host", host},
                          {"method", intent.method()},
                          {"path", path},
                          {"about", intent.about()}};
  fields.insert(fields.end(), decided.details.begin(), decided.details.end());
  if (decided.is_write) fields.emplace_back("write", 1);
  fields.emplace_back("decision", decision.allowed ? "allowed" : "refused");
  fields.emplace_back("reason", decision.reason);
  ASSIGN_OR_RETURN(const uint64_t seq, audit_.Append("request", subject_, fields));

  if (!decision.allowed) {
    NoteRefusal(action, Printable(decision.reason));
    return Refusal(decision.reason);
  }
  verdict.set_allowed(true);
  in_flight_[intent.id()] = {static_cast<int64_t>(seq), action};
  return verdict;
}

// Sets the upstream and the injected headers. An operator's secret reaches the gateway only here,
// and only for a request that the secret's own rule has allowed.
absl::Status RequestRecorder::Route(const RequestDecision& decided, const gateway::Intent& intent,
                                    gateway::Verdict& verdict) {
  if (decided.server) {
    const policy::ObservabilityServer& server = *decided.server;
    ASSIGN_OR_RETURN(*verdict.mutable_upstream(), UpstreamOf(server.Address(), intent));
    for (const v1::InjectedHeader& header : server.block->inject_header()) {
      RETURN_IF_ERROR(Inject(header, server.url.host, verdict));
    }
    AddTenantAndSigning(server, verdict);
    return absl::OkStatus();
  }
  const v1::EgressGrant& rule = grant_.egress(decided.egress_rule);
  ASSIGN_OR_RETURN(*verdict.mutable_upstream(), UpstreamOf(rule, intent));
  if (!rule.has_inject_header()) return absl::OkStatus();
  return Inject(rule.inject_header(), rule.host(), verdict);
}

absl::Status RequestRecorder::Inject(const v1::InjectedHeader& header, const std::string& host,
                                     gateway::Verdict& verdict) {
  const auto [entry, is_new] = secrets_.try_emplace(header.file());
  absl::StatusOr<std::string>& secret = entry->second;
  if (is_new) secret = ReadSecretLine(header.file());
  if (is_new && !secret.ok()) secret = HideFromUser(secret.status(), "the secret for " + host);
  RETURN_IF_ERROR(secret.status());
  gateway::AddedHeader& added = *verdict.add_headers();
  added.set_name(absl::AsciiStrToLower(header.name()));
  added.set_value(header.prefix() + *secret);
  added.set_is_tenant(policy::IsTenantHeader(header));
  if (!added.is_tenant()) added.add_secrets(*secret);
  return absl::OkStatus();
}

absl::Status RequestRecorder::Complete(const gateway::Completion& completion) {
  const auto request = in_flight_.extract(completion.id());
  if (request.empty()) return absl::OkStatus();
  const std::string& action = request.mapped().action;
  audit::Fields fields = {{"request", request.mapped().seq},
                          {"action", action},
                          {"status", completion.status()},
                          {"requestBytes", static_cast<int64_t>(completion.request_bytes())},
                          {"responseBytes", static_cast<int64_t>(completion.response_bytes())},
                          {"error", completion.error()},
                          {"errorCode", completion.error_code()},
                          {"replyHeadSha256", completion.reply_head_sha256()},
                          {"replySha256", completion.reply_sha256()},
                          {"notKept", completion.not_kept()}};
  if (completion.masked() > 0) {
    fields.emplace_back("masked", static_cast<int64_t>(completion.masked()));
    NoteMasked(action, completion.masked());
  }
  if (completion.refused()) NoteRefusal(action, Printable(completion.error()));
  return audit_.Append("response", subject_, fields).status();
}

absl::Status RequestRecorder::Abandon() {
  gateway::Completion unknown;
  unknown.set_error("the gateway stopped, so the outcome is unknown");
  absl::Status recorded;
  while (!in_flight_.empty()) {
    unknown.set_id(in_flight_.begin()->first);
    recorded.Update(Complete(unknown));
  }
  return recorded;
}

void RequestRecorder::NoteRefusal(const std::string& action, const std::string& reason) {
  for (v1::Refusal& refusal : refusals_) {
    if (refusal.action() != action || refusal.reason() != reason) continue;
    refusal.set_count(refusal.count() + 1);
    return;
  }
  if (refusals_.size() >= kMaxRefusalsKept && action != kOtherActions) {
    return NoteRefusal(kOtherActions,
                       absl::StrCat("only the first ", kMaxRefusalsKept,
                                    " different refusals are listed; `sandyctl audit list --run ",
                                    subject_.run, " --type request` has all"));
  }
  v1::Refusal& refusal = refusals_.emplace_back();
  refusal.set_action(action);
  refusal.set_reason(reason);
  refusal.set_count(1);
}

void RequestRecorder::NoteMasked(const std::string& action, uint64_t count) {
  auto entry = std::ranges::find(masked_, action, &v1::MaskedValues::action);
  if (entry == masked_.end()) {
    if (masked_.size() <= kMaxMaskedActionsKept) {
      const bool has_room = masked_.size() < kMaxMaskedActionsKept;
      masked_.emplace_back().set_action(has_room ? action : kOtherActions);
    }
    entry = masked_.end() - 1;
  }
  entry->set_count(entry->count() + count);
}

}  // namespace sandy
