#include "gateway/exchange.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "lib/base/mask_refusal.h"

namespace sandy::gateway {
namespace {

// A small message goes in one write, which wakes its reader once.
constexpr size_t kBodyBytesWithHead = 8 * kKiB;

absl::Status TooLarge(size_t limit) {
  return absl::InvalidArgumentError(absl::StrCat("the body exceeds the limit of ", limit / kMiB,
                                                 " MiB for one that Sandy must read whole"));
}

}  // namespace

std::unique_ptr<Destination> NewDestination(Run& run, const AdmittedServer& site,
                                            const Head& head) {
  if (site.kind == AdmittedServer::Kind::kAws) return NewAwsDestination(run, site);
  if (site.kind == AdmittedServer::Kind::kKubernetes) return NewKubernetesDestination(run, head);
  return NewEgressDestination(run, site, head);
}

Exchange::Exchange(Run& run, const AdmittedServer& site, Stream& client, HttpParser& parser,
                   UpstreamConnection& upstream_connection, const bool& crowded)
    : run_(run),
      site_(site),
      server_(site.server),
      client_(client),
      parser_(parser),
      upstream_connection_(upstream_connection),
      at_capacity_(crowded),
      destination_(NewDestination(run, site, parser.head())),
      held_bytes_(kMaxHeldBytesPerRun, &run.held_bytes()) {
  if (run.recording() != nullptr) recorder_.emplace(*run.recording(), intent_);
}

Task<bool> Exchange::Serve() {
  if (run_.replay() != nullptr) co_return co_await ServeReplay();
  absl::Status inspected = co_await Inspect();
  if (inspected.ok()) co_await destination_->GatherFacts();
  if (inspected.ok()) inspected = co_await ReadShortBody();
  if (inspected.ok() && recorder_) inspected = co_await ReadUploadStart();
  Describe(inspected);
  Task<Verdict> question = run_.shared().daemon.Ask(intent_);
  verdict_ = co_await std::move(question);
  if (verdict_.wants_form() && inspected.ok()) inspected = co_await AskWithForm();
  if (recorder_) recorder_->KeepRequest(verdict_);

  absl::Status outcome = inspected;
  if (verdict_.allowed()) outcome = co_await ForwardAndReport(inspected);
  if (!answer_begun_) {
    Response response = verdict_.allowed() || absl::IsResourceExhausted(inspected)
                            ? FailureResponse(outcome)
                            : destination_->Error(403, verdict_.reason());
    Task<absl::Status> answer = Answer(std::move(response));
    outcome = co_await std::move(answer);
  }
  if (outcome.ok() && !parser_.done()) co_await client_.Linger();
  // Closing is the only way to tell a client that an answer broke off.
  co_return outcome.ok() && keep_client_;
}

Task<absl::Status> Exchange::Inspect() {
  absl::StatusOr<Request> request = ToRequest(parser_.head(), server_);
  CO_RETURN_IF_ERROR(request.status());
  request_ = *std::move(request);
  body_streams_ = !destination_->NeedsBody(request_);
  if (!body_streams_) {
    if (parser_.head().content_length > kMaxHeldRequestBytes) {
      co_return TooLarge(kMaxHeldRequestBytes);
    }
    CO_RETURN_IF_ERROR(co_await SendContinue());
    CO_RETURN_IF_ERROR(co_await Hold(client_, parser_, kMaxHeldRequestBytes, request_.body));
  }
  Task<void> supplied = run_.credential_requests().Await(destination_->CredentialSource(request_));
  co_await std::move(supplied);
  co_return destination_->Inspect(request_);
}

// Buffers a short body, so that a write containing a mask is refused before any of it is sent. A
// longer body can only be aborted midway, which a server does not treat as a complete request.
Task<absl::Status> Exchange::ReadShortBody() {
  const Head& head = parser_.head();
  if (!body_streams_ || head.headers.Has("expect") || !head.content_length ||
      *head.content_length > kMaxShortBodyBytes || !held_bytes_.Take(*head.content_length)) {
    co_return absl::OkStatus();
  }
  for (std::string piece; !parser_.done(); request_.body += piece) {
    CO_RETURN_IF_ERROR(co_await client_.ReadBody(parser_, piece));
  }
  co_return absl::OkStatus();
}

// The audit record, which comes before the verdict, has the digest of the start that is kept.
Task<absl::Status> Exchange::ReadUploadStart() {
  const Head& head = parser_.head();
  uint64_t length = head.content_length.value_or(0);
  const bool has_length =
      head.content_length ||
      absl::SimpleAtoi(head.headers.Get("x-amz-decoded-content-length"), &length);
  // A client that waits to be invited would miss a refusal that came early in a very long upload.
  const bool waits = head.headers.Has("expect") && (!has_length || length > kMaxHeldRequestBytes);
  const size_t wanted =
      length <= kMaxKeptRequestBytes ? kMaxKeptRequestBytes : kKeptUploadStartBytes;
  if (parser_.done() || waits || !held_bytes_.Take(wanted)) co_return absl::OkStatus();
  CO_RETURN_IF_ERROR(co_await SendContinue());
  std::string piece;
  // A body of unknown length may be a live stream, which must not be held back.
  do {
    CO_RETURN_IF_ERROR(co_await client_.ReadBody(parser_, piece));
    request_.body += piece;
  } while (has_length && !parser_.done() && request_.body.size() < wanted);
  co_return absl::OkStatus();
}

void Exchange::Describe(const absl::Status& refusal) {
  const Head& head = parser_.head();
  intent_.set_run_id(run_.id());
  intent_.set_kind(Intent::REQUEST);
  intent_.set_host(server_.host);
  intent_.set_method(head.method);
  intent_.set_path(std::string(head.path()));
  intent_.set_refusal(Message(refusal));
  for (const auto& [name, value] : head.headers)
    masks_.Add(value);  // Such as an object's metadata.
  masks_.Add(head.query());
  intent_.set_holds_mask(masks_.Add(request_.body));
  destination_->Describe(intent_);
  if (recorder_) {
    recorder_->Describe(site_, head, {request_.body, parser_.done()}, run_.masking_rules());
  }
}

Task<absl::Status> Exchange::ForwardAndReport(absl::Status inspected) {
  // The gateway's own refusal stands, whatever the verdict.
  absl::Status outcome = std::move(inspected);
  completion_.set_never_sent(true);
  if (outcome.ok()) outcome = co_await Forward();
  upstream_connection_.Release(outcome.ok() && request_sent_ && response_->head().keep_alive);
  completion_.set_id(verdict_.id());
  completion_.set_run_id(run_.id());
  completion_.set_error(Message(outcome));
  destination_->AddToCompletion(completion_);
  if (recorder_) {
    if (!answer_begun_ && !abandoned_)
      recorder_->AddWhole(FailureResponse(outcome), request_.method);
    recorder_->Finish(completion_);
  }
  run_.shared().daemon.Complete(completion_);
  co_return outcome;
}

Task<absl::Status> Exchange::Forward() {
  FrameRequest();
  if (!verdict_.unmasked()) CO_RETURN_IF_ERROR(PlanMasking());
  if (verdict_.is_approved()) co_return co_await SendApproved();
  CO_RETURN_IF_ERROR(co_await Send());

  // A script that gives up on a slow or endless reply must not leave its connection's slot taken.
  client_.WatchForClose([this] {
    abandoned_ = true;
    upstream_connection_.Close();
  });
  const absl::Status relayed = co_await RelayResponse();
  client_.StopWatching();
  co_return abandoned_ && !relayed.ok() ? absl::CancelledError(kAbandoned) : relayed;
}

absl::Status Exchange::PlanMasking() {
  AskForReadableReply(intent_, request_.headers);
  const bool has_parts = FormOfReply(intent_).body == ReplyForm::Body::kStoredFile;
  absl::StatusOr<std::optional<RangeFetch>> range = RangeFetch::For(request_, has_parts);
  if (!range.ok()) return RefuseAfterVerdict(range.status().message());
  range_ = *std::move(range);
  // A range may need several upstream requests, and a body could be sent with only one of them.
  const absl::Status repeatable = range_ ? CheckReadHasNoBody(parser_.head()) : absl::OkStatus();
  return repeatable.ok() ? repeatable : RefuseAfterVerdict(repeatable.message());
}

Task<absl::Status> Exchange::Send() {
  if (range_) request_ = range_->NextRequest();
  absl::StatusOr<UpstreamRoute> route = destination_->Prepare(verdict_, request_);
  CO_RETURN_IF_ERROR(route.status());
  route_ = *std::move(route);
  // A server that ignores a read's body would take it for the next request, and answer that too.
  route_.shareable = route_.shareable && CheckReadHasNoBody(parser_.head()).ok();
  CO_RETURN_IF_ERROR(co_await upstream_connection_.Open(route_));
  completion_.set_never_sent(false);
  co_return co_await SendRequest();
}

void Exchange::FrameRequest() {
  const Head& head = parser_.head();
  request_.headers = EndToEndHeaders(request_.headers);
  request_.headers.Set("host", server_.HostHeader());
  if (body_streams_ && head.chunked) {
    request_.headers.Set("transfer-encoding", "chunked");
  } else if (head.content_length || head.chunked) {
    request_.headers.Set(
        "content-length",
        absl::StrCat(parser_.done() ? request_.body.size() : head.content_length.value_or(0)));
  }
}

// An upstream that stops reading is not an error here, because its response may say why. Only a
// problem with the client's body, or a timeout, is.
Task<absl::Status> Exchange::SendRequest() {
  const bool chunked = parser_.head().chunked;
  Stream& upstream = upstream_connection_.stream();
  std::string piece = FormatRequestHead(request_);
  const bool starts_chunks = chunked && body_streams_;
  const std::string chunk = starts_chunks ? FormatChunk(request_.body, parser_.done()) : "";
  const absl::string_view body = starts_chunks ? chunk : request_.body;
  piece.append(body.data(), std::min(body.size(), kBodyBytesWithHead));
  absl::Status sent = co_await upstream.Write(piece);
  const absl::string_view rest = absl::ClippedSubstr(body, kBodyBytesWithHead);
  if (sent.ok()) sent = co_await upstream.Write(rest);
  if (sent.ok()) completion_.set_request_bytes(request_.body.size());
  CO_RETURN_IF_ERROR(co_await SendContinue());
  while (sent.ok() && !parser_.done()) {
    const absl::Status read = co_await client_.ReadBody(parser_, piece);
    CO_RETURN_IF_ERROR(Annotate(read, "the script's upload broke off"));
    if (verdict_.is_write() && masks_.Add(piece)) co_return RefuseAfterVerdict(kHoldsMask);
    completion_.set_request_bytes(completion_.request_bytes() + piece.size());
    if (chunked) piece = FormatChunk(piece, parser_.done());
    sent = co_await upstream.Write(piece);
  }
  request_sent_ = sent.ok();
  co_return absl::IsDeadlineExceeded(sent) ? sent : absl::OkStatus();
}

absl::Status Exchange::RefuseAfterVerdict(absl::string_view why) {
  completion_.set_refused(true);
  return absl::PermissionDeniedError(why);
}

Response Exchange::FailureResponse(const absl::Status& failure) const {
  if (verdict_.is_approved() && !completion_.never_sent()) return LostReplyResponse(failure);
  if (absl::IsPermissionDenied(failure)) return destination_->Error(403, failure.message());
  if (absl::IsResourceExhausted(failure)) return destination_->Error(503, failure.message());
  const std::string& dialled = route_.upstream.host();
  const std::string message =
      absl::StrCat("Sandy got no usable answer from ", server_.host,
                   dialled.empty() || dialled == server_.host ? "" : " (at " + dialled + ")", ": ",
                   failure.message());
  return destination_->Error(absl::IsDeadlineExceeded(failure) ? 504 : 502, message);
}

Task<absl::Status> Exchange::SendContinue() {
  if (parser_.done() || !parser_.head().headers.Has("expect")) co_return absl::OkStatus();
  if (std::exchange(invited_, true)) co_return absl::OkStatus();
  const absl::string_view invitation = "HTTP/1.1 100 Continue\r\n\r\n";
  co_return co_await client_.Write(invitation);
}

Task<absl::Status> Exchange::Hold(Stream& from, HttpParser& parser, size_t limit,
                                  std::string& body) {
  std::string piece;
  while (!parser.done()) {
    CO_RETURN_IF_ERROR(co_await from.ReadBody(parser, piece));
    if (body.size() + piece.size() > limit) co_return TooLarge(limit);
    if (!held_bytes_.Take(piece.size())) co_return MemoryBudget::Exhausted();
    body += piece;
  }
  co_return absl::OkStatus();
}

void Exchange::BeginAnswer() {
  answer_begun_ = true;
  keep_client_ = parser_.done() && parser_.head().keep_alive && !at_capacity_;
}

Task<absl::Status> Exchange::Answer(Response response) {
  BeginAnswer();
  const std::string text =
      FormatResponse(std::move(response), parser_.head().method, /*close=*/!keep_client_);
  co_return co_await client_.Write(text);
}

}  // namespace sandy::gateway
