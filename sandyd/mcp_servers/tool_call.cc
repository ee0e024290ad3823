#include "sandyd/mcp_servers/tool_call.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/mask_refusal.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/evidence/not_kept.h"
#include "policy/masking.h"
#include "sandyd/mcp_servers/failure.h"

namespace sandy {
namespace {

constexpr size_t kMaxBlocks = kMaxReportClaims / kMaxGatherTasks;
constexpr size_t kMaxGatheredBytes = 4 * kMiB;
constexpr size_t kMaxScriptResultBytes = 32 * kMiB;
constexpr size_t kMaxPayloadBytes = 32 * kKiB;
constexpr absl::Duration kFirstBackoff = absl::Milliseconds(250);

void Pause(absl::Duration pause, const KeepWaiting& keep_waiting) {
  for (const absl::Time end = After(pause); absl::Now() < end && keep_waiting();) {
    absl::SleepFor(absl::Milliseconds(25));
  }
}

std::string Payload(const std::vector<std::string>& texts) {
  std::string payload;
  for (const std::string& text : texts) {
    if (payload.size() >= kMaxPayloadBytes) break;
    absl::StrAppend(&payload, payload.empty() ? "" : "\n", Utf8Prefix(text, kMaxPayloadBytes));
  }
  return std::string(Utf8Prefix(payload, kMaxPayloadBytes));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitBlocks(absl::string_view texts, size_t max_bytes) {
  absl::Status too_large = absl::OutOfRangeError(
      absl::StrCat("the result is too large: it has over ", max_bytes / kMiB,
                   " MiB of text; ask the tool for less, or reduce it in a script with mcp.call"));
  std::vector<std::string> blocks;
  size_t bytes = 0;
  for (const absl::string_view piece : absl::StrSplit(texts, '\0', absl::SkipWhitespace())) {
    if (piece.size() > max_bytes) return too_large;
    std::string text = Displayable(piece);
    bytes += text.size() + 1;
    if (bytes > max_bytes + 1) return too_large;
    if (blocks.size() < kMaxBlocks) {
      blocks.push_back(std::move(text));
    } else {
      absl::StrAppend(&blocks.back(), "\n", text);
    }
  }
  return blocks;
}

ToolCall::ToolCall(ToolAccess& tool_access, audit::Subject subject, RunEvidence& kept,
                   RunApprovals& approvals, v1::GatherTask task, std::optional<uint32_t> index)
    : tool_access_(tool_access),
      subject_(std::move(subject)),
      kept_(kept),
      approvals_(approvals),
      task_(std::move(task)),
      index_(index),
      args_hash_(Sha256Hex(task_.arguments())),
      limits_(tool_access.Admit(task_.server(), task_.tool())) {
  if (limits_.ok())
    turn_.emplace(tool_access.mcp_deps().server_pool.LimiterFor(subject_.uid, task_.server()));
}

absl::StatusOr<ToolCall::Outcome> ToolCall::Make(const Watcher& watcher) && {
  absl::StatusOr<HostedServer::Result> result = CallWithRetries(watcher);
  turn_.reset();
  if (is_approved_) RETURN_IF_ERROR(FinishApproval(result.status()));
  if (absl::IsCancelled(result.status())) {
    result = absl::CancelledError(
        "the call was given up: its caller left, sandyd stopped, or the grant's "
        "limits.timeout_seconds was over");
  }
  if (!result.ok()) return Record(result.status(), {});
  auto texts = SplitBlocks(result->texts, index_ ? kMaxGatheredBytes : kMaxScriptResultBytes);
  if (!texts.ok()) return Record(texts.status(), {});
  return Record(
      absl::OkStatus(),
      {.texts = *std::move(texts), .json = std::move(result->json), .masked = result->masked});
}

absl::StatusOr<HostedServer::Result> ToolCall::CallWithRetries(const Watcher& watcher) {
  RETURN_IF_ERROR(limits_.status());
  RETURN_IF_ERROR(turn_->Enter(limits_->concurrent_calls, watcher.keep_waiting));
  for (uint32_t retry = 0;; ++retry) {
    absl::StatusOr<HostedServer::Result> result = Attempt(watcher);
    if (retry == limits_->retries || is_approved_) return result;
    if (absl::IsAborted(result.status())) {
      // Any of the calls in flight may have crashed the server. Retry this one alone, so that only
      // the call at fault fails again.
      RETURN_IF_ERROR(turn_->Enter(1, watcher.keep_waiting));
    } else if (absl::IsUnavailable(result.status())) {
      Pause(kFirstBackoff * (1 << retry), watcher.keep_waiting);
    } else {
      return result;
    }
  }
}

absl::StatusOr<HostedServer::Result> ToolCall::Attempt(const Watcher& watcher) {
  // Check before the rate limit, so that an impossible call uses none of it, and again afterwards,
  // since the wait can be long.
  RETURN_IF_ERROR(tool_access_.StartAndVerify(task_.server(), task_.tool(), watcher).status());
  RETURN_IF_ERROR(turn_->Pace(limits_->calls_per_minute, watcher.keep_waiting));
  ASSIGN_OR_RETURN(const ToolAccess::VerifiedTool verified,
                   tool_access_.StartAndVerify(task_.server(), task_.tool(), watcher));
  origin_ = verified.origin;
  server_run_ = verified.server->id();
  tool_sha256_ = verified.tool_sha256;
  if (attempts_ == 0) masked_arguments_ = verified.server->MaskArguments(task_.arguments());
  if (limits_->needs_approval) RETURN_IF_ERROR(UseApproval(verified));
  RETURN_IF_ERROR(tool_access_.server_owner().tracker->Admit(policy::UseOfTool(task_.tool())));

  audit::Fields fields = IdentifyingFields();
  fields.emplace_back("attempt", attempts_ + 1);
  RETURN_IF_ERROR(tool_access_.mcp_deps().audit.Append("mcp_request", subject_, fields).status());
  ++attempts_;

  bridge::Call call;
  call.set_tool(task_.tool());
  call.set_arguments(task_.arguments());
  call.set_want_result(!index_);
  const absl::Time sent = absl::Now();
  absl::StatusOr<HostedServer::Result> result =
      verified.server->Call(call, limits_->timeout, watcher.keep_waiting);
  in_flight_ += absl::Now() - sent;
  return result;
}

absl::Status ToolCall::UseApproval(const ToolAccess::VerifiedTool& verified) {
  if (absl::StrContains(task_.arguments(), "[masked"))
    return absl::PermissionDeniedError(kHoldsMask);
  const RunApprovals::Outcome outcome = approvals_.Request(
      {.action = Printable("tool " + task_.tool()),
       .target = Printable(absl::StrCat("MCP server ", task_.server(), " (", verified.origin, ")")),
       .unshown_target = verified.server_fingerprint + verified.tool_sha256,
       .request = absl::StrCat("CALL ", Printable(task_.tool()), "\n", verified.settings, "\n",
                               task_.arguments()),
       .kind = policy::ApprovalKind::kTool});
  approval_ = outcome.id;
  is_approved_ = outcome.decision.allowed;
  return is_approved_ ? absl::OkStatus() : absl::PermissionDeniedError(outcome.decision.reason);
}

absl::Status ToolCall::FinishApproval(const absl::Status& called) const {
  if (called.ok()) return approvals_.Finish(approval_, v1::Approval::APPLIED, "the tool succeeded");
  // A tool that reports an error may have made its change first.
  const v1::Approval::State state = attempts_ == 0 ? v1::Approval::APPROVED : v1::Approval::UNKNOWN;
  return approvals_.Finish(approval_, state, Message(called));
}

absl::StatusOr<ToolCall::Outcome> ToolCall::Record(const absl::Status& failure,
                                                   Outcome outcome) const {
  std::vector<std::string> hashes;
  hashes.reserve(outcome.texts.size());
  for (const std::string& text : outcome.texts) hashes.push_back(Sha256Hex(text));
  audit::Fields fields = IdentifyingFields();
  if (index_) fields.emplace_back("index", int64_t{*index_});
  fields.insert(fields.end(), {{"origin", origin_},
                               {"serverRun", server_run_},
                               {"toolSha256", tool_sha256_},
                               {"attempts", attempts_},
                               {"durationMs", absl::ToInt64Milliseconds(in_flight_)},
                               {"outcome", failure.ok() ? "ok" : "error"},
                               {"resultHashes", hashes}});

  outcome.approval = approval_;
  outcome.failed = !failure.ok();
  const std::string words = ServerErrorText(failure);
  if (outcome.failed) {
    outcome.masked = MaskedInErrorText(failure);
    const bool was_up =
        attempts_ > 0 || absl::IsPermissionDenied(failure) || absl::IsCancelled(failure);
    const std::string tries =
        attempts_ > 1 ? absl::StrCat(" (after ", attempts_, " attempts)") : "";
    const std::string error = Displayable(failure.message()) + tries;
    outcome.detail = absl::StrCat(error, words.empty() ? "" : ": ", words);
    fields.insert(fields.end(), {{"reason", was_up ? "call-failed" : "server-unavailable"},
                                 {"error", error},
                                 {"errorSha256", words.empty() ? "" : Sha256Hex(words)}});
  } else if (outcome.texts.empty()) {
    outcome.detail = "the tool returned no content";
    fields.insert(fields.end(), {{"reason", "empty-result"}, {"error", outcome.detail}});
  }
  Keep(outcome, words, fields);
  if (outcome.masked > 0) fields.emplace_back("masked", static_cast<int64_t>(outcome.masked));
  if (tool_access_.config().log_payloads()) {
    fields.emplace_back("arguments", Payload({masked_arguments_}));
    fields.emplace_back("result", outcome.failed ? words : Payload(outcome.texts));
  }
  ASSIGN_OR_RETURN(outcome.record,
                   tool_access_.mcp_deps().audit.AppendAndQuote("mcp_call", subject_, fields));
  return outcome;
}

void ToolCall::Keep(const Outcome& outcome, const std::string& error_text,
                    audit::Fields& fields) const {
  std::vector<absl::string_view> bodies = {masked_arguments_, outcome.json, error_text};
  if (index_) bodies.insert(bodies.end(), outcome.texts.begin(), outcome.texts.end());
  std::string not_kept;
  if (subject_.session.empty()) not_kept = evidence::kNoSession;
  if (policy::IsUnmasked(tool_access_.server_owner().snapshot().grant, "tool " + task_.tool()))
    not_kept = evidence::kUnmasked;
  for (const absl::string_view body : bodies) {
    if (not_kept.empty() && !body.empty()) not_kept = kept_.Keep(body);
  }
  fields.insert(
      fields.end(),
      {{"requestSha256", masked_arguments_.empty() ? "" : Sha256Hex(masked_arguments_)},
       {"replySha256",
        outcome.json.empty() || not_kept == evidence::kUnmasked ? "" : Sha256Hex(outcome.json)},
       {"notKept", not_kept}});
}

audit::Fields ToolCall::IdentifyingFields() const {
  return {{"task", task_.id()},
          {"server", task_.server()},
          {"tool", task_.tool()},
          {"argsHash", args_hash_},
          {"approval", approval_}};
}

}  // namespace sandy
