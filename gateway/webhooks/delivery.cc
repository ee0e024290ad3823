#include "gateway/webhooks/delivery.h"

#include <array>
#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "gateway/http/http1.h"
#include "gateway/upstream_connection.h"
#include "gateway/webhooks/body.h"

namespace sandy::gateway {
namespace {

constexpr std::chrono::seconds kAttemptTimeout{10};
constexpr std::array kPausesBeforeRetry = {std::chrono::seconds(1), std::chrono::seconds(4)};

std::string FormatPost(const CallWebhook& call) {
  const std::string body = WebhookBody(call);
  const ServerAddress server = {call.host(), call.port(), call.upstream().tls()};
  Request request;
  request.method = "POST";
  request.path = call.path_and_query();
  request.headers.Add("host", server.HostHeader());
  request.headers.Add("user-agent", "sandy");
  request.headers.Add("content-type", "application/json");
  request.headers.Add("content-length", absl::StrCat(body.size()));
  request.headers.Add("connection", "close");
  return FormatRequestHead(request) + body;
}

Task<absl::StatusOr<int>> Post(UpstreamConnection& connection, const CallWebhook& call) {
  UpstreamRoute route;
  route.upstream = call.upstream();
  route.certified_name = call.host();
  CO_RETURN_IF_ERROR(co_await connection.Open(route));
  const std::string text = FormatPost(call);
  CO_RETURN_IF_ERROR(co_await connection.stream().Write(text));
  HttpParser reply(HttpParser::Kind::kResponseToHead);
  CO_RETURN_IF_ERROR(co_await connection.stream().ReadHead(reply, kAttemptTimeout));
  co_return reply.head().status;
}

// One time limit covers the lookup, the connection and the reply.
Task<absl::StatusOr<int>> PostInTime(const SharedState& shared, const CallWebhook& call) {
  const auto connection = std::make_shared<UpstreamConnection>(shared);
  asio::steady_timer limit(shared.executor, kAttemptTimeout);
  limit.async_wait([connection](const boost::system::error_code& cancelled) {
    if (!cancelled) connection->Close();
  });
  absl::StatusOr<int> status = co_await Post(*connection, call);
  if (status.ok() || Clock::now() < limit.expiry()) co_return status;
  co_return absl::DeadlineExceededError(
      absl::StrCat("it gave no answer in ", kAttemptTimeout.count(), " s"));
}

bool IsWorthRetrying(const absl::StatusOr<int>& status) {
  if (!status.ok()) return !absl::IsPermissionDenied(status.status());
  return *status == 408 || *status == 429 || *status >= 500;
}

}  // namespace

Task<void> DeliverToWebhook(const SharedState& shared, CallWebhook call) {
  WebhookCalled outcome;
  outcome.set_id(call.id());
  Signal pause(shared.executor);
  for (size_t retries = 0;; ++retries) {
    const absl::StatusOr<int> status = co_await PostInTime(shared, call);
    outcome.set_attempts(retries + 1);
    outcome.set_status(status.value_or(0));
    // With some services, the host's name is the secret.
    outcome.set_error(absl::StrReplaceAll(status.status().message(), {{call.host(), "its host"}}));
    if (retries == kPausesBeforeRetry.size() || !IsWorthRetrying(status)) break;
    co_await pause.Wait(kPausesBeforeRetry[retries]);
  }
  shared.daemon.SendWebhookCalled(std::move(outcome));
}

}  // namespace sandy::gateway
