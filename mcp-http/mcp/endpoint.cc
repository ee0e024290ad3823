#include "mcp-http/mcp/endpoint.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "client/common/json.h"
#include "lib/base/crypto.h"
#include "lib/mcp/revision.h"
#include "mcp-http/auth/bearer.h"
#include "mcp-http/mcp/headers.h"
#include "mcp-http/mcp/responder.h"
#include "mcp-http/shim_call.h"

namespace sandy::front {
namespace {

using mcp::Member;

constexpr int kServerError = -32000;
// A batch counts as one request against the limits, and all of its calls must start at once.
constexpr size_t kMaxBatch = 8;
constexpr size_t kMaxEndedSessions = 10'000;
constexpr const char* kSessionHeader = "mcp-session-id";

http::Response RpcError(int status, const mcp::Json& id, int code, absl::string_view message) {
  mcp::Json error = mcp::ErrorMessage(id, code, message);
  if (!mcp::IsId(id)) error.erase("id");
  return http::Response::Json(status, mcp::Serialize(error));
}

// Why a POST cannot be read as a message, if it cannot.
std::optional<http::Response> CheckPost(const http::Request& request,
                                        const absl::StatusOr<mcp::Json>& message) {
  if (!HasJsonBody(request)) {
    return RpcError(415, nullptr, kServerError, "the Content-Type must be application/json");
  }
  if (!Accepts(request, "application/json")) {
    return RpcError(406, nullptr, kServerError, "accept application/json and text/event-stream");
  }
  if (message.ok() && message->is_array() && message->size() > kMaxBatch) {
    return RpcError(400, nullptr, mcp::kInvalidRequest,
                    absl::StrCat("a batch holds at most ", kMaxBatch, " messages"));
  }
  if (message.ok()) return std::nullopt;
  return RpcError(400, nullptr,
                  absl::IsDataLoss(message.status()) ? mcp::kParseError : mcp::kInvalidRequest,
                  message.status().message());
}

// A notification, or a response to a request, which this server never makes.
bool NeedsNoAnswer(const mcp::Json& message) {
  const bool has_method = Member(message, "method").is_string();
  return Member(message, "jsonrpc") == "2.0" &&
         (has_method ? !message.contains("id")
                     : message.contains("result") || message.contains("error"));
}

}  // namespace

http::Response McpEndpoint::Refusal(const RequestContext& context, const absl::Status& why,
                                    const mcp::Json& id) {
  if (absl::IsUnauthenticated(why)) return Challenge(context, why);
  return WithRetryAdvice(RpcError(HttpStatusOf(why), id, kServerError, why.message()));
}

void McpEndpoint::ReportFailure(const RequestContext& context, const std::string& body,
                                const absl::Status& why) {
  const mcp::Json id = Member(mcp::ParseStrictly(body).value_or(nullptr), "id");
  if (!context.exchange.has_begun()) return context.exchange.Send(Refusal(context, why, id));
  // A client would wait for the end of a broken stream until its own timeout. The blank line ends
  // any event that was cut short.
  if (!context.exchange.is_event_stream() || !context.exchange.Write("\n\n")) return;
  Responder(context.exchange, nullptr)
      .Add(mcp::Serialize(mcp::ErrorMessage(id, kServerError, why.message())));
}

void McpEndpoint::Serve(const RequestContext& context, const v1::RemoteUser& user,
                        const std::string& body) {
  const http::Request& request = context.request();
  const std::string session = request.Header(kSessionHeader);
  if (request.method != "POST" && (request.method != "DELETE" || session.empty())) {
    return context.exchange.Send(RpcError(405, nullptr, kServerError,
                                          "send each message with POST; there is no other stream")
                                     .With("Allow", "POST, DELETE"));
  }
  const std::string revision = request.Header("mcp-protocol-version");
  // A client need not have a session. One of revision 2025-03-26 does not name its revision either.
  std::optional<Conversation> conversation =
      Conversation{revision.empty() ? Name(mcp::Revision::k20250326) : revision};
  if (!session.empty() && revision != Name(mcp::Revision::k20260728)) {
    conversation = HasEnded(session) ? std::nullopt : ReadSessionId(user, session);
  }
  if (!conversation) {
    return context.exchange.Send(
        RpcError(404, nullptr, kServerError, "you have no such session; send initialize again"));
  }
  if (request.method == "POST") return Post(context, user, *conversation, body);
  if (ReadSessionId(user, session)) EndSession(session);
  Cancel(user.subject(), session, "");
  context.exchange.Send({200});
}

void McpEndpoint::Post(const RequestContext& context, const v1::RemoteUser& user,
                       Conversation conversation, const std::string& body) {
  const http::Request& request = context.request();
  const absl::StatusOr<mcp::Json> message = mcp::ParseStrictly(body);
  if (const auto refusal = CheckPost(request, message)) return context.exchange.Send(*refusal);
  if (NeedsNoAnswer(*message)) {
    if (Member(*message, "method") == "notifications/cancelled") {
      Cancel(user.subject(), request.Header(kSessionHeader),
             mcp::Serialize(Member(Member(*message, "params"), "requestId")));
    }
    return context.exchange.Send({202});
  }
  if (IsStatelessMessage(request, *message)) {
    if (const absl::Status mirrored = CheckMirroredHeaders(request, *message); !mirrored.ok()) {
      return context.exchange.Send(
          RpcError(400, Member(*message, "id"), kHeaderMismatch, mirrored.message()));
    }
    conversation = {};
  }
  if (NamesUnknownRevision(request, *message)) {
    return context.exchange.Send(
        RpcError(400, Member(*message, "id"), mcp::kUnsupportedRevision,
                 "the MCP-Protocol-Version header names no known revision"));
  }
  Relay(context, user, conversation, body, *message);
}

void McpEndpoint::Relay(const RequestContext& context, const v1::RemoteUser& user,
                        const Conversation& conversation, const std::string& body,
                        const mcp::Json& message) {
  const mcp::Json& id = Member(message, "id");
  std::stop_source cancel;
  const std::stop_callback on_leaving(context.exchange.left(),
                                      [&cancel] { cancel.request_stop(); });
  std::unique_lock lock(mutex_);
  const auto call = calls_.emplace(
      CallKey(user.subject(), context.request().Header(kSessionHeader), mcp::Serialize(id)),
      cancel);
  lock.unlock();
  const absl::Cleanup forget = [&] {
    lock.lock();
    calls_.erase(call);
  };

  Responder responder(context.exchange, [&](const mcp::Json& answer, http::Response& response) {
    const mcp::Json& revision = Member(Member(answer, "result"), "protocolVersion");
    if (Member(message, "method") == "initialize" && revision.is_string()) {
      const mcp::Json& client = Member(Member(message, "params"), "clientInfo");
      response.headers.emplace_back(
          "Mcp-Session-Id", NewSessionId(user, {revision, client::StringMember(client, "name")}));
    }
    if (conversation.revision.empty()) response.status = StatelessStatusOf(answer);
    if (Member(Member(answer, "error"), "code") == mcp::kInvalidRequest) response.status = 400;
  });
  shim::Request request;
  request.mutable_mcp()->set_json(body);
  request.mutable_mcp()->set_revision(conversation.revision);
  request.mutable_mcp()->set_client(conversation.client);
  const auto on_reply = [&responder](const shim::Reply& reply) {
    return reply.has_data() ? responder.Add(reply.data()) : responder.KeepAlive();
  };
  const ShimOutcome outcome = CallShim(daemon_, user, request, on_reply, cancel.get_token());

  if (responder.has_answered()) return;
  if (outcome.status.ok()) return context.exchange.Send({202});  // A batch of notifications.
  if (cancel.stop_requested()) return responder.EndUnanswered();
  if (!outcome.has_started) return context.exchange.Send(Refusal(context, outcome.status, id));
  responder.Add(mcp::Serialize(mcp::ErrorMessage(
      id, kServerError,
      "the call was interrupted, and may have run in part: " + Message(outcome.status))));
}

void McpEndpoint::Cancel(const std::string& subject, const std::string& session,
                         const std::string& id) {
  // Without a session, two clients of one user could be using the same id.
  if (session.empty()) return;
  const std::lock_guard lock(mutex_);
  for (auto& [key, cancel] : calls_) {
    const auto& [of_subject, of_session, of_id] = key;
    if (of_subject == subject && of_session == session && (id.empty() || of_id == id)) {
      cancel.request_stop();
    }
  }
}

void McpEndpoint::EndSession(const std::string& session) {
  const std::lock_guard lock(mutex_);
  ended_.insert(ended_in_order_.emplace_back(Sha256Hex(session)));
  if (ended_in_order_.size() <= kMaxEndedSessions) return;
  ended_.erase(ended_in_order_.front());
  ended_in_order_.pop_front();
}

bool McpEndpoint::HasEnded(const std::string& session) {
  const std::string digest = Sha256Hex(session);
  const std::lock_guard lock(mutex_);
  return ended_.contains(digest);
}

}  // namespace sandy::front
