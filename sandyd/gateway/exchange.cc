#include "sandyd/gateway/exchange.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "sandyd/gateway/aws/errors.h"
#include "sandyd/gateway/aws/naming.h"
#include "sandyd/gateway/http1.h"
#include "sandyd/gateway/limits.h"

namespace sandy::gateway {
namespace {

constexpr int kMaxInterimResponses = 4;

absl::Status TooLarge(size_t limit) {
  return absl::InvalidArgumentError(absl::StrCat("the body exceeds the limit of ", limit / kMiB,
                                                 " MiB; only S3 objects may be larger"));
}

absl::Status Busy() {
  return absl::ResourceExhaustedError(
      "too many large requests are in progress at once; send fewer in parallel");
}

}  // namespace

Exchange::Exchange(Run& run, const std::string& host, const Endpoint& endpoint, Stream& client,
                   HttpParser& parser, Origin& origin, const bool& crowded)
    : run_(run),
      host_(host),
      endpoint_(endpoint),
      client_(client),
      parser_(parser),
      origin_(origin),
      crowded_(crowded),
      held_bytes_(kMaxHeldBytesPerRun, &run.held_bytes()),
      protocol_(endpoint.api().protocol) {}

Task<bool> Exchange::Serve() {
  const absl::Status inspected = co_await Inspect();
  Task<Verdict> question = run_.shared().daemon.Ask(Describe(inspected));
  const Verdict verdict = co_await std::move(question);

  absl::Status outcome = inspected;
  if (verdict.allowed()) outcome = co_await ForwardAndReport(verdict.id(), inspected);
  if (!answer_begun_) {
    Response response = verdict.allowed() || absl::IsResourceExhausted(inspected)
                            ? FailureResponse(outcome)
                            : RefusalResponse(protocol_, verdict.reason());
    Task<absl::Status> answer = Answer(std::move(response));
    outcome = co_await std::move(answer);
  }
  if (outcome.ok() && !parser_.done()) co_await client_.Linger();
  // Closing is the only way to tell a client that an answer broke off.
  co_return outcome.ok() && keep_client_;
}

Task<absl::Status> Exchange::Inspect() {
  absl::StatusOr<Request> request = ToRequest(parser_.head(), host_);
  CO_RETURN_IF_ERROR(request.status());
  request_ = *std::move(request);
  protocol_ = ProtocolOf(endpoint_, request_);
  body_streams_ = BodyStreams(endpoint_, request_);
  if (!body_streams_) {
    if (parser_.head().content_length > kMaxHeldRequestBytes) {
      co_return TooLarge(kMaxHeldRequestBytes);
    }
    CO_RETURN_IF_ERROR(co_await InviteBody());
    CO_RETURN_IF_ERROR(co_await Hold(client_, parser_, kMaxHeldRequestBytes, request_.body));
  }
  call_ = InspectCall(endpoint_, request_, run_.imds().placeholder());
  CO_RETURN_IF_ERROR(call_.authorization.status());
  const auto keys = run_.CurrentKeys();
  keys_ = keys.value_or(nullptr);
  co_return keys.status();
}

Intent Exchange::Describe(const absl::Status& refusal) const {
  const Head& head = parser_.head();
  Intent intent;
  intent.set_run_id(run_.id());
  intent.set_kind(Intent::REQUEST);
  intent.set_host(host_);
  intent.set_method(head.method);
  intent.set_path(head.target.substr(0, head.target.find('?')));
  intent.set_service(endpoint_.api().service);
  intent.set_operation(call_.operation);
  intent.set_region(call_.region);
  intent.set_refusal(Message(refusal));
  return intent;
}

Task<absl::Status> Exchange::ForwardAndReport(uint64_t intent_id, absl::Status inspected) {
  // The gateway's own refusal stands, whatever the verdict.
  absl::Status outcome = std::move(inspected);
  if (outcome.ok()) outcome = co_await Forward();
  origin_.Release(outcome.ok() && request_sent_ && response_->head().keep_alive);
  completion_.set_id(intent_id);
  completion_.set_run_id(run_.id());
  completion_.set_error(Message(outcome));
  run_.shared().daemon.Complete(completion_);
  co_return outcome;
}

Task<absl::Status> Exchange::Forward() {
  CO_RETURN_IF_ERROR(co_await origin_.Open(host_));
  CO_RETURN_IF_ERROR(co_await SendRequest());

  // A script that gives up on a slow request must not leave its connection's slot taken.
  client_.WatchForClose([this] { origin_.Close(); });
  const absl::Status awaited = co_await AwaitResponse();
  client_.StopWatching();
  CO_RETURN_IF_ERROR(awaited);

  completion_.set_status(response_->head().status);
  if (response_->head().status >= 300 && !response_->done()) co_return co_await RelayError();
  co_return co_await RelayStream();
}

// Fails only on the client's account. If the upstream stops reading, its answer may say why.
Task<absl::Status> Exchange::SendRequest() {
  const Head& head = parser_.head();
  const bool chunked = body_streams_ && head.chunked;
  request_.headers = EndToEndHeaders(request_.headers);
  request_.headers.Set("host", host_);
  request_.headers.Set("accept-encoding", "identity");  // Errors must be readable to be screened.
  if (head.content_length || (head.chunked && !chunked)) {
    request_.headers.Set("content-length",
                         absl::StrCat(head.content_length.value_or(request_.body.size())));
  }
  if (chunked) request_.headers.Set("transfer-encoding", "chunked");
  Resign(request_, *call_.authorization, endpoint_.api().signs_raw_path, keys_->keys, absl::Now());

  Stream& upstream = origin_.stream();
  std::string piece = FormatRequestHead(request_);
  absl::Status sent = co_await upstream.Write(piece);
  if (sent.ok()) sent = co_await upstream.Write(request_.body);
  if (sent.ok()) completion_.set_request_bytes(request_.body.size());
  CO_RETURN_IF_ERROR(co_await InviteBody());
  while (sent.ok() && !parser_.done()) {
    const absl::Status read = co_await client_.ReadBody(parser_, piece);
    CO_RETURN_IF_ERROR(Annotate(read, "the script's upload broke off"));
    completion_.set_request_bytes(completion_.request_bytes() + piece.size());
    if (chunked) piece = FormatChunk(piece, parser_.done());
    sent = co_await upstream.Write(piece);
  }
  request_sent_ = sent.ok();
  co_return absl::IsDeadlineExceeded(sent) ? sent : absl::OkStatus();
}

Task<absl::Status> Exchange::AwaitResponse() {
  using Kind = HttpParser::Kind;
  const Kind kind = request_.method == "HEAD" ? Kind::kResponseToHead : Kind::kResponse;
  for (int count = 0; count <= kMaxInterimResponses; ++count) {
    response_.emplace(kind);
    CO_RETURN_IF_ERROR(co_await origin_.stream().ReadHead(*response_, kStallTimeout));
    if (response_->head().status >= 200) co_return absl::OkStatus();
  }
  co_return absl::UnavailableError("it sent only interim responses");
}

Task<absl::Status> Exchange::RelayError() {
  Response error;
  error.status = response_->head().status;
  error.headers = EndToEndHeaders(response_->head().headers);
  CO_RETURN_IF_ERROR(co_await Hold(origin_.stream(), *response_, kMaxHeldErrorBytes, error.body));
  completion_.set_response_bytes(error.body.size());
  Task<absl::Status> answer = Answer(keys_->screen.SafeError(protocol_, std::move(error)));
  co_return co_await std::move(answer);
}

Task<absl::Status> Exchange::RelayStream() {
  const Head& head = response_->head();
  const bool chunked = !response_->done() && !head.content_length;
  Headers headers = keys_->screen.SafeHeaders(EndToEndHeaders(head.headers));
  if (chunked) headers.Add("transfer-encoding", "chunked");
  BeginAnswer();
  if (!keep_client_) headers.Add("connection", "close");
  std::string piece = FormatResponseHead(head.status, headers);
  absl::Status written = co_await client_.Write(piece);
  while (written.ok() && !response_->done()) {
    CO_RETURN_IF_ERROR(co_await origin_.stream().ReadBody(*response_, piece));
    completion_.set_response_bytes(completion_.response_bytes() + piece.size());
    if (chunked) piece = FormatChunk(piece, response_->done());
    written = co_await client_.Write(piece);
  }
  co_return Annotate(written, "the script stopped reading");
}

Response Exchange::FailureResponse(const absl::Status& failure) const {
  if (absl::IsResourceExhausted(failure)) {
    return ErrorResponse(protocol_, 503, "ServiceUnavailable", failure.message());
  }
  const std::string message =
      absl::StrCat("Sandy got no usable answer from ",
                   run_.endpoint_override() ? "the policy's endpoint_override for " : "", host_,
                   ": ", failure.message());
  return absl::IsDeadlineExceeded(failure)
             ? ErrorResponse(protocol_, 504, "GatewayTimeout", message)
             : ErrorResponse(protocol_, 502, "BadGateway", message);
}

Task<absl::Status> Exchange::InviteBody() {
  if (parser_.done() || !parser_.head().headers.Has("expect")) co_return absl::OkStatus();
  const absl::string_view invitation = "HTTP/1.1 100 Continue\r\n\r\n";
  co_return co_await client_.Write(invitation);
}

Task<absl::Status> Exchange::Hold(Stream& from, HttpParser& parser, size_t limit,
                                  std::string& body) {
  std::string piece;
  while (!parser.done()) {
    CO_RETURN_IF_ERROR(co_await from.ReadBody(parser, piece));
    if (body.size() + piece.size() > limit) co_return TooLarge(limit);
    if (!held_bytes_.Take(piece.size())) co_return Busy();
    body += piece;
  }
  co_return absl::OkStatus();
}

void Exchange::BeginAnswer() {
  answer_begun_ = true;
  keep_client_ = parser_.done() && parser_.head().keep_alive && !crowded_;
}

Task<absl::Status> Exchange::Answer(Response response) {
  BeginAnswer();
  const std::string text =
      FormatResponse(std::move(response), parser_.head().method, /*close=*/!keep_client_);
  co_return co_await client_.Write(text);
}

}  // namespace sandy::gateway
