// The part of an exchange that takes the upstream's reply, through its filters, to the script.

#include "gateway/exchange.h"
#include "gateway/http/http1.h"
#include "gateway/limits.h"

namespace sandy::gateway {
namespace {

constexpr int kMaxInterimResponses = 4;
// Filters may buffer this much before it is charged to the budget. Only a very long value needs
// more.
constexpr size_t kFreeFilterBytes = 256 * kKiB;

}  // namespace

Task<absl::Status> Exchange::RelayResponse() {
  CO_RETURN_IF_ERROR(co_await AwaitFinalResponse());
  completion_.set_status(response_->head().status);
  const absl::StatusOr<ReplyHandling> relay =
      destination_->ChooseReplyHandling(response_->head(), /*has_body=*/!response_->done());
  CO_RETURN_IF_ERROR(relay.status());
  if (*relay == ReplyHandling::kHold) co_return co_await RelayHeld();
  co_return co_await RelayStream(*relay == ReplyHandling::kScannedStream);
}

// A range request may need up to two preliminary requests. The script never sees their replies.
Task<absl::Status> Exchange::AwaitFinalResponse() {
  CO_RETURN_IF_ERROR(co_await AwaitResponse());
  if (destination_->NeedsResending(response_->head()) && !verdict_.is_approved()) {
    upstream_connection_.Release(/*reusable=*/false);
    CO_RETURN_IF_ERROR(co_await Send());
    CO_RETURN_IF_ERROR(co_await AwaitResponse());
  }
  while (range_ && !range_->IsFinal(response_->head().status, response_->head().headers)) {
    std::string body;
    if (range_->WantsBody()) {
      CO_RETURN_IF_ERROR(
          co_await Hold(upstream_connection_.stream(), *response_, kMaxHeldReplyBytes, body));
    }
    const Head& head = response_->head();
    upstream_connection_.Release(request_sent_ && response_->done() && head.keep_alive);
    CO_RETURN_IF_ERROR(range_->Learn(head.status, head.headers, std::move(body)));
    CO_RETURN_IF_ERROR(co_await Send());
    CO_RETURN_IF_ERROR(co_await AwaitResponse());
  }
  co_return absl::OkStatus();
}

Task<absl::Status> Exchange::AwaitResponse() {
  using Kind = HttpParser::Kind;
  const Kind kind = request_.method == "HEAD" ? Kind::kResponseToHead : Kind::kResponse;
  for (int count = 0; count <= kMaxInterimResponses; ++count) {
    response_.emplace(kind);
    CO_RETURN_IF_ERROR(
        co_await upstream_connection_.stream().ReadHead(*response_, route_.stall_timeout));
    if (response_->head().status >= 200) co_return absl::OkStatus();
  }
  co_return absl::UnavailableError("it sent only interim responses");
}

Task<absl::Status> Exchange::RelayHeld() {
  Response reply;
  reply.status = response_->head().status;
  reply.headers = EndToEndHeaders(response_->head().headers);
  CO_RETURN_IF_ERROR(
      co_await Hold(upstream_connection_.stream(), *response_, kMaxHeldReplyBytes, reply.body));
  completion_.set_response_bytes(reply.body.size());
  absl::StatusOr<Response> reviewed = destination_->Review(std::move(reply));
  CO_RETURN_IF_ERROR(reviewed.status());

  std::string& body = reviewed->body;
  absl::StatusOr<FilterChain> filters =
      FiltersFor(reviewed->status, reviewed->headers, !body.empty(), /*screened=*/false);
  CO_RETURN_IF_ERROR(filters.status());
  CO_RETURN_IF_ERROR(filters->Apply(body, /*last=*/true));
  completion_.set_masked(filters->masked());
  Response filtered = filters->Head(body);
  filtered.body = std::move(body);
  if (recorder_) recorder_->AddWhole(filtered, request_.method);
  Task<absl::Status> answer = Answer(std::move(filtered));
  co_return co_await std::move(answer);
}

Task<absl::Status> Exchange::RelayStream(bool screened) {
  const Head& upstream = response_->head();
  absl::StatusOr<FilterChain> filters =
      FiltersFor(upstream.status, EndToEndHeaders(upstream.headers), !response_->done(), screened);
  CO_RETURN_IF_ERROR(filters.status());
  completion_.set_masked(filters->masked());
  std::string piece;
  if (!screened) CO_RETURN_IF_ERROR(co_await ReadAhead(*filters, piece));

  Response head =
      filters->Head(response_->done() ? std::optional<absl::string_view>(piece) : std::nullopt);
  if (recorder_) {
    recorder_->AddHead(head.status, head.headers);
    recorder_->AddBody(piece);
  }
  const bool chunked = !response_->done() && !head.headers.Has("content-length");
  if (chunked) head.headers.Add("transfer-encoding", "chunked");
  BeginAnswer();
  if (!keep_client_) head.headers.Add("connection", "close");
  // A small reply goes in one write, which wakes its reader once.
  piece = FormatResponseHead(head.status, head.headers) +
          (chunked ? FormatChunk(piece, /*last=*/false) : piece);
  absl::Status written = co_await client_.Write(piece);
  while (written.ok() && !response_->done()) {
    CO_RETURN_IF_ERROR(co_await ReadFiltered(*filters, piece));
    if (recorder_) recorder_->AddBody(piece);
    if (chunked) piece = FormatChunk(piece, response_->done());
    if (!piece.empty()) written = co_await client_.Write(piece);
  }
  co_return Annotate(written, kAbandoned);
}

// Reads a short body before sending its head, so that the reply keeps a Content-Length and, unless
// it is edited, its checksums. For a long body, reads only enough to tell whether it is binary. A
// body of unknown length may be a live stream, so its head is sent at once.
Task<absl::Status> Exchange::ReadAhead(FilterChain& filters, std::string& body) {
  const std::optional<uint64_t> length = response_->head().content_length;
  if (!length || response_->done()) co_return absl::OkStatus();
  const bool is_short =
      filters.may_edit() && *length <= kMaxHeldReplyBytes && held_bytes_.Take(*length);
  const uint64_t wanted = is_short ? *length : masking::kFileStartBytes;
  for (std::string piece; !response_->done() && completion_.response_bytes() < wanted;
       body += piece) {
    if (!filters.may_edit() && !upstream_connection_.stream().HasBufferedInput()) break;
    CO_RETURN_IF_ERROR(co_await ReadFiltered(filters, piece));
  }
  co_return absl::OkStatus();
}

Task<absl::Status> Exchange::ReadFiltered(FilterChain& filters, std::string& piece) {
  CO_RETURN_IF_ERROR(
      co_await upstream_connection_.stream().ReadBody(*response_, piece, route_.stall_timeout));
  completion_.set_response_bytes(completion_.response_bytes() + piece.size());
  CO_RETURN_IF_ERROR(filters.Apply(piece, response_->done()));
  completion_.set_masked(filters.masked());
  if (const size_t held = filters.held_bytes(); held > kFreeFilterBytes + charged_for_filters_) {
    const size_t more = held - kFreeFilterBytes - charged_for_filters_;
    if (!held_bytes_.Take(more)) co_return MemoryBudget::Exhausted();
    charged_for_filters_ += more;
  }
  co_return absl::OkStatus();
}

absl::StatusOr<FilterChain> Exchange::FiltersFor(int status, const Headers& headers, bool has_body,
                                                 bool screened) {
  Headers safe = destination_->scanner().SafeHeaders(headers);
  // A session that a server opens in return for a credential is a credential too.
  if (destination_->AddedCredential()) safe.Remove("set-cookie");
  return FilterChain::For(status, std::move(safe), has_body,
                          {.scanner = screened ? &destination_->scanner() : nullptr,
                           .rules = verdict_.unmasked() ? nullptr : &run_.masking_rules(),
                           .form = FormOfReply(intent_),
                           .tag_key = run_.shared().network.mask_tag_key(),
                           .range = range_ ? &*range_ : nullptr});
}

}  // namespace sandy::gateway
