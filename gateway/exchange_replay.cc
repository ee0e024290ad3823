// The part of an exchange that answers from a recording. Nothing here reaches an upstream.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "gateway/aws/assume_role.h"
#include "gateway/exchange.h"
#include "gateway/http/http1.h"

namespace sandy::gateway {
namespace {

constexpr size_t kReplayedPieceBytes = 64 * kKiB;

// The status is zero if there is no head.
Response ParseKeptHead(absl::string_view text) {
  Response head;
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  if (lines.empty() || !absl::SimpleAtoi(lines[0], &head.status)) return {};
  for (const absl::string_view line : std::span(lines).subspan(1)) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(": ", 1));
    head.headers.Add(parts.first, parts.second);
  }
  return head;
}

}  // namespace

Task<bool> Exchange::ServeReplay() {
  // Inspect refuses for want of credentials, but here only the recording says what is refused.
  absl::Status read = co_await Inspect();
  if (read.ok() || absl::IsPermissionDenied(read)) read = co_await ReadShortBody();
  if (read.ok()) read = co_await ReadUploadStart();
  Describe(absl::OkStatus());
  const RecordedReplies::Match match =
      run_.replay()->Take(recorder_->request(), intent_.request_sha256());
  intent_.set_replay_match(match.kind);
  Task<Verdict> question = run_.shared().daemon.Ask(intent_);
  verdict_ = co_await std::move(question);

  std::string refusal = verdict_.reason().empty() ? match.entry.refusal() : verdict_.reason();
  if (refusal.empty() && match.kind == Intent::UNANSWERED) {
    refusal = "this is a replay, and its recording has no reply to this request";
  }
  Task<absl::Status> answer =
      refusal.empty() ? ReplayReply(match) : Answer(destination_->Error(403, refusal));
  const absl::Status outcome = co_await std::move(answer);
  if (outcome.ok() && !parser_.done()) co_await client_.Linger();
  co_return outcome.ok() && keep_client_;
}

Task<absl::Status> Exchange::ReplayReply(const RecordedReplies::Match& match) {
  CO_RETURN_IF_ERROR(co_await SendContinue());
  std::string piece;
  while (!parser_.done()) CO_RETURN_IF_ERROR(co_await client_.ReadBody(parser_, piece));

  Response head = ParseKeptHead(match.entry.reply_head());
  const bool has_body = request_.method != "HEAD" && head.status != 204 && head.status != 304;
  const bool is_whole =
      head.status != 0 && (match.entry.error().empty() || !has_body ||
                           head.headers.Get("content-length") == absl::StrCat(match.body.size));
  if (!intent_.aws().requested_role_arn().empty() && head.status == 200) {
    head.body = run_.replay()->Read(match.body).value_or("");
    AssumedRole assumed = ReplayAssumedRole(std::move(head), intent_.aws(), absl::Now());
    run_.identities().AddAssumed(std::move(assumed.identity), absl::Now());
    Task<absl::Status> answer = Answer(std::move(assumed.response));
    co_return co_await std::move(answer);
  }
  if (head.status != 0) {
    const evidence::ReplaySpan body = has_body ? match.body : evidence::ReplaySpan();
    CO_RETURN_IF_ERROR(co_await WriteRecorded(head, body, has_body, is_whole));
  }
  if (is_whole) co_return absl::OkStatus();
  // The script gave up on this reply before, and must be left to do so again.
  absl::Status open = absl::OkStatus();
  while (open.ok() && absl::StartsWith(match.entry.error(), kAbandoned)) {
    open = co_await client_.ReadSome(piece, kNoTimeout);
  }
  co_return absl::AbortedError("the recorded reply broke off");
}

Task<absl::Status> Exchange::WriteRecorded(const Response& head, evidence::ReplaySpan body,
                                           bool has_body, bool is_whole) {
  Headers headers = head.headers;
  const bool chunked = has_body && !headers.Has("content-length");
  if (chunked) headers.Add("transfer-encoding", "chunked");
  BeginAnswer();
  if (!keep_client_) headers.Add("connection", "close");
  std::string out = FormatResponseHead(head.status, headers);
  do {
    const evidence::ReplaySpan part = {body.offset, std::min(body.size, kReplayedPieceBytes)};
    body = {part.end(), body.size - part.size};
    const absl::StatusOr<std::string> piece = run_.replay()->Read(part);
    CO_RETURN_IF_ERROR(piece.status());
    out += chunked ? FormatChunk(*piece, /*last=*/is_whole && body.size == 0) : *piece;
    CO_RETURN_IF_ERROR(co_await client_.Write(out));
    out.clear();
  } while (body.size > 0);
  co_return absl::OkStatus();
}

}  // namespace sandy::gateway
