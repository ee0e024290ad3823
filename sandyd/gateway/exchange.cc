#include "sandyd/gateway/exchange.h"

#include <absl/strings/str_cat.h>

#include "sandyd/gateway/http1.h"
#include "sandyd/gateway/limits.h"

namespace sandy::gateway {
namespace {

constexpr int kMaxInterimResponses = 4;
// A small message goes in one write, which wakes its reader once.
constexpr size_t kBodyBytesWithHead = 8 * kKiB;

absl::Status TooLarge(size_t limit) {
  return absl::InvalidArgumentError(absl::StrCat("the body exceeds the limit of ", limit / kMiB,
                                                 " MiB for one that Sandy must read whole"));
}

absl::Status Busy() {
  return absl::ResourceExhaustedError(
      "too many large requests are in progress at once; send fewer in parallel");
}

}  // namespace

std::unique_ptr<Destination> NewDestination(Run& run, const Site& site, const Head& head) {
  if (site.kind == Site::Kind::kAws) return NewAwsDestination(run, site);
  if (site.kind == Site::Kind::kKubernetes) return NewKubernetesDestination(run, head);
  return NewEgressDestination(run, site, head);
}

Exchange::Exchange(Run& run, const Site& site, Stream& client, HttpParser& parser, Origin& origin,
                   const bool& crowded)
    : run_(run),
      server_(site.server),
      client_(client),
      parser_(parser),
      origin_(origin),
      crowded_(crowded),
      destination_(NewDestination(run, site, parser.head())),
      held_bytes_(kMaxHeldBytesPerRun, &run.held_bytes()) {}

Task<bool> Exchange::Serve() {
  const absl::Status inspected = co_await Inspect();
  if (inspected.ok()) co_await destination_->Investigate();
  Task<Verdict> question = run_.shared().daemon.Ask(Describe(inspected));
  const Verdict verdict = co_await std::move(question);

  absl::Status outcome = inspected;
  if (verdict.allowed()) outcome = co_await ForwardAndReport(verdict, inspected);
  if (!answer_begun_) {
    Response response = verdict.allowed() || absl::IsResourceExhausted(inspected)
                            ? FailureResponse(outcome)
                            : destination_->Error(403, verdict.reason());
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
    CO_RETURN_IF_ERROR(co_await InviteBody());
    CO_RETURN_IF_ERROR(co_await Hold(client_, parser_, kMaxHeldRequestBytes, request_.body));
  }
  co_return destination_->Inspect(request_);
}

Intent Exchange::Describe(const absl::Status& refusal) const {
  const Head& head = parser_.head();
  Intent intent;
  intent.set_run_id(run_.id());
  intent.set_kind(Intent::REQUEST);
  intent.set_host(server_.host);
  intent.set_method(head.method);
  intent.set_path(std::string(head.path()));
  intent.set_refusal(Message(refusal));
  destination_->Describe(intent);
  return intent;
}

Task<absl::Status> Exchange::ForwardAndReport(const Verdict& verdict, absl::Status inspected) {
  // The gateway's own refusal stands, whatever the verdict.
  absl::Status outcome = std::move(inspected);
  if (outcome.ok()) outcome = co_await Forward(verdict);
  origin_.Release(outcome.ok() && request_sent_ && response_->head().keep_alive);
  completion_.set_id(verdict.id());
  completion_.set_run_id(run_.id());
  completion_.set_error(Message(outcome));
  destination_->Conclude(completion_);
  run_.shared().daemon.Complete(completion_);
  co_return outcome;
}

Task<absl::Status> Exchange::Forward(const Verdict& verdict) {
  FrameRequest();
  absl::StatusOr<Way> way = destination_->Prepare(verdict, request_);
  CO_RETURN_IF_ERROR(way.status());
  way_ = *std::move(way);
  // A server that ignores a read's body would take it for the next request, and answer that too.
  way_.shareable = way_.shareable && CheckReadHasNoBody(parser_.head()).ok();
  CO_RETURN_IF_ERROR(co_await origin_.Open(way_));
  CO_RETURN_IF_ERROR(co_await SendRequest());

  // A script that gives up on a slow or endless reply must not leave its connection's slot taken.
  client_.WatchForClose([this] { origin_.Close(); });
  const absl::Status relayed = co_await RelayResponse();
  client_.StopWatching();
  co_return relayed;
}

void Exchange::FrameRequest() {
  const Head& head = parser_.head();
  request_.headers = EndToEndHeaders(request_.headers);
  request_.headers.Set("host", server_.HostHeader());
  if (body_streams_ && head.chunked) {
    request_.headers.Set("transfer-encoding", "chunked");
  } else if (head.content_length || head.chunked) {
    request_.headers.Set("content-length",
                         absl::StrCat(head.content_length.value_or(request_.body.size())));
  }
}

// Fails only on the client's account. If the upstream stops reading, its answer may say why.
Task<absl::Status> Exchange::SendRequest() {
  const bool chunked = parser_.head().chunked;
  Stream& upstream = origin_.stream();
  std::string piece = FormatRequestHead(request_);
  const absl::string_view body = request_.body;
  piece.append(body.data(), std::min(body.size(), kBodyBytesWithHead));
  absl::Status sent = co_await upstream.Write(piece);
  const absl::string_view rest = absl::ClippedSubstr(body, kBodyBytesWithHead);
  if (sent.ok()) sent = co_await upstream.Write(rest);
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

Task<absl::Status> Exchange::RelayResponse() {
  CO_RETURN_IF_ERROR(co_await AwaitResponse());
  completion_.set_status(response_->head().status);
  const absl::StatusOr<Relay> relay =
      destination_->ChooseRelay(response_->head(), /*has_body=*/!response_->done());
  CO_RETURN_IF_ERROR(relay.status());
  if (*relay == Relay::kHold) co_return co_await RelayHeld();
  co_return co_await RelayStream(*relay == Relay::kScreenedStream);
}

Task<absl::Status> Exchange::AwaitResponse() {
  using Kind = HttpParser::Kind;
  const Kind kind = request_.method == "HEAD" ? Kind::kResponseToHead : Kind::kResponse;
  for (int count = 0; count <= kMaxInterimResponses; ++count) {
    response_.emplace(kind);
    CO_RETURN_IF_ERROR(co_await origin_.stream().ReadHead(*response_, way_.patience));
    if (response_->head().status >= 200) co_return absl::OkStatus();
  }
  co_return absl::UnavailableError("it sent only interim responses");
}

Task<absl::Status> Exchange::RelayHeld() {
  Response reply;
  reply.status = response_->head().status;
  reply.headers = EndToEndHeaders(response_->head().headers);
  CO_RETURN_IF_ERROR(co_await Hold(origin_.stream(), *response_, kMaxHeldReplyBytes, reply.body));
  completion_.set_response_bytes(reply.body.size());
  absl::StatusOr<Response> reviewed = destination_->Review(std::move(reply));
  CO_RETURN_IF_ERROR(reviewed.status());
  reviewed->headers = SafeHeaders(reviewed->headers);
  Task<absl::Status> answer = Answer(*std::move(reviewed));
  co_return co_await std::move(answer);
}

Task<absl::Status> Exchange::RelayStream(bool screened) {
  const Head& head = response_->head();
  Headers headers = SafeHeaders(EndToEndHeaders(head.headers));
  const bool chunked = !response_->done() && !headers.Has("content-length");
  if (chunked) headers.Add("transfer-encoding", "chunked");
  BeginAnswer();
  if (!keep_client_) headers.Add("connection", "close");
  StreamScreen screen(destination_->screen());
  std::string piece = FormatResponseHead(head.status, headers);
  if (!screened && !chunked && !response_->done() && origin_.stream().HasBufferedInput()) {
    std::string first;
    CO_RETURN_IF_ERROR(co_await origin_.stream().ReadBody(*response_, first));
    completion_.set_response_bytes(first.size());
    piece += first;
  }
  absl::Status written = co_await client_.Write(piece);
  while (written.ok() && !response_->done()) {
    CO_RETURN_IF_ERROR(co_await origin_.stream().ReadBody(*response_, piece, way_.patience));
    completion_.set_response_bytes(completion_.response_bytes() + piece.size());
    if (screened) {
      std::optional<std::string> safe = screen.Pass(piece, response_->done());
      if (!safe) co_return absl::UnavailableError("the reply was cut off, as it shows a secret");
      piece = *std::move(safe);
    }
    if (chunked) piece = FormatChunk(piece, response_->done());
    written = co_await client_.Write(piece);
  }
  co_return Annotate(written, "the script stopped reading");
}

Headers Exchange::SafeHeaders(const Headers& reply) const {
  Headers safe = destination_->screen().SafeHeaders(reply);
  // A session that a server opens in return for a credential is a credential too.
  if (destination_->AddedCredential()) safe.Remove("set-cookie");
  return safe;
}

Response Exchange::FailureResponse(const absl::Status& failure) const {
  if (absl::IsPermissionDenied(failure)) return destination_->Error(403, failure.message());
  if (absl::IsResourceExhausted(failure)) return destination_->Error(503, failure.message());
  const std::string& dialled = way_.upstream.host();
  const std::string message =
      absl::StrCat("Sandy got no usable answer from ", server_.host,
                   dialled.empty() || dialled == server_.host ? "" : " (at " + dialled + ")", ": ",
                   failure.message());
  return destination_->Error(absl::IsDeadlineExceeded(failure) ? 504 : 502, message);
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
