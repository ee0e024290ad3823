#include "lib/mcp/server.h"

#include <algorithm>
#include <memory>
#include <mutex>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

// Resources change only with the program. The tools' hints can change at any time.
constexpr int kCacheTtlMs = 3'600'000;
constexpr int kToolsTtlMs = 10'000;

// A stateless client is sent no notification. It lists the tools again when its copy expires.
Json Capabilities(Revision revision) {
  return {{"tools", IsStateless(revision) ? Json::object() : Json{{"listChanged", true}}},
          {"resources", Json::object()}};
}

std::string NameIn(const Json& client_info) {
  const Json& name = Member(client_info, "name");
  return name.is_string() ? name.get<std::string>() : "";
}

template <typename Item, typename... Extra>
Json Listing(const std::vector<Item>& items, Extra... extra) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(ToJson(item, extra...));
  return list;
}

Json SupportedRevisions() {
  return std::vector<std::string>(kRevisionNames.rbegin(), kRevisionNames.rend());
}

Json Cacheable(Json result, Revision revision) {
  if (IsStateless(revision)) result.update({{"ttlMs", kCacheTtlMs}, {"cacheScope", "private"}});
  return result;
}

// Gathers the responses to a batch, and sends them together once the last is in.
class Batch {
 public:
  Batch(size_t size, Server::Sender send) : pending_(size), send_(std::move(send)) {}

  void Add(Json response) {
    const std::lock_guard lock(mutex_);
    if (!response.is_null()) responses_.push_back(std::move(response));
    if (--pending_ == 0 && !responses_.empty()) send_(responses_);
  }

 private:
  std::mutex mutex_;
  size_t pending_;
  Json responses_ = Json::array();
  const Server::Sender send_;
};

ToolResult Invoke(const Tool& tool, const Arguments& arguments, Call& call) {
  if (call.stop_token().stop_requested()) {
    return tool.on_error(absl::CancelledError("the server ended before this call began"), Json());
  }
  absl::StatusOr<ToolResult> result = tool.handler(arguments, call);
  return result.ok() ? *std::move(result) : tool.on_error(result.status(), Json());
}

}  // namespace

void Server::Receive(const Frame& frame) {
  const absl::StatusOr<Json> message =
      frame.oversized ? absl::InvalidArgumentError(absl::StrCat(
                            "the message is larger than the limit of ", kMaxMessageBytes, " bytes"))
                      : ParseStrictly(frame.text);
  if (absl::IsDataLoss(message.status())) {
    send_(Reject(nullptr, kParseError, message.status().message()));
  } else if (!message.ok()) {
    send_(Reject(ParseStrictly(frame.id).value_or(Json()), kInvalidRequest,
                 message.status().message()));
  } else if (message->is_array()) {
    ReceiveBatch(*message);
  } else {
    const Reply reply = [this](const Json& response) {
      if (!response.is_null()) send_(response);
    };
    if (std::optional<Json> response = Handle(*message, reply)) reply(*std::move(response));
  }
}

void Server::ReceiveBatch(const Json& batch) {
  if (!negotiated_ || !HasBatches(*negotiated_)) {
    send_(Reject(nullptr, kInvalidRequest,
                 "only revision 2025-03-26 has batches; send one message a line"));
    return;
  }
  if (batch.empty() || batch.size() > CallPool::kMaxInFlight) {
    send_(Reject(nullptr, kInvalidRequest,
                 absl::StrCat("a batch holds from 1 to ", CallPool::kMaxInFlight, " messages")));
    return;
  }
  const Reply reply = [gathered = std::make_shared<Batch>(batch.size(), send_)](Json response) {
    gathered->Add(std::move(response));
  };
  for (const Json& message : batch) {
    if (Member(message, "method") == "initialize") {
      reply(Reject(Member(message, "id"), kInvalidRequest, "initialize cannot be in a batch"));
    } else if (std::optional<Json> response = Handle(message, reply)) {
      reply(*std::move(response));
    }
  }
}

std::optional<Json> Server::Handle(const Json& message, const Reply& reply) {
  const Json& id = Member(message, "id");
  const Json& method = Member(message, "method");
  const Json& params = Member(message, "params");
  // This server sends no requests, and answering a stray response could start an endless exchange.
  if (method.is_null() && (message.contains("result") || message.contains("error"))) return Json();
  if (Member(message, "jsonrpc") != "2.0" || !method.is_string()) {
    return Reject(id, kInvalidRequest,
                  R"(a request is an object with "jsonrpc": "2.0" and a string "method")");
  }
  if (!message.contains("id")) {
    if (method == "notifications/cancelled") calls_.Cancel(Serialize(Member(params, "requestId")));
    return Json();
  }
  if (!IsId(id)) return Reject(id, kInvalidRequest, "an id is a string or an integer");
  if (!params.is_null() && !params.is_object()) {
    return ErrorMessage(id, kInvalidParams, "params must be an object");
  }
  return Route({id, method.get_ref<const std::string&>(), params}, reply);
}

std::optional<Json> Server::Route(const Request& request, const Reply& reply) {
  const Json& meta = Member(request.params, "_meta");
  const Json& named = Member(meta, kRevisionKey);
  const std::optional<Revision> revision =
      named.is_string() ? ParseRevision(named.get<std::string>()) : std::nullopt;
  const bool stateless = revision && IsStateless(*revision);
  if (request.method == "initialize" && !stateless) return Initialize(request);

  if (request.method != "server/discover" && (named.is_null() || revision)) {
    if (negotiated_ && !stateless) return Dispatch(request, *negotiated_, reply);
    if (request.method == "ping" && !stateless) return ResultMessage(request.id, Json::object());
  }
  if (named.is_string() && !stateless) {
    Json error = ErrorMessage(
        request.id, kUnsupportedRevision,
        revision ? "this protocol version begins with initialize" : "unsupported protocol version");
    error["error"]["data"] = {{"supported", SupportedRevisions()}, {"requested", named}};
    return error;
  }
  if (!revision || !Member(meta, kCapabilitiesKey).is_object()) {
    return ErrorMessage(request.id, kInvalidParams,
                        absl::StrCat("send initialize first, or put ", kRevisionKey, " and ",
                                     kCapabilitiesKey, " in params._meta"));
  }
  return Dispatch(request, *revision, reply);
}

std::optional<Json> Server::Dispatch(const Request& request, Revision revision,
                                     const Reply& reply) {
  latest_ = revision;
  if (request.method == "tools/call") return CallTool(request, revision, reply);
  if (request.method == "tools/list") return ListTools(request, revision);
  if (request.method == "resources/list") {
    return List(request, revision, "resources", Listing(service_->resources));
  }
  if (request.method == "resources/templates/list") {
    return List(request, revision, "resourceTemplates", Listing(service_->resource_templates));
  }
  if (request.method == "resources/read") return ReadResource(request, revision);
  if (request.method == "server/discover") return Discover(request, revision);
  if (request.method == "ping" && !IsStateless(revision)) {
    return ResultMessage(request.id, Json::object());
  }
  return ErrorMessage(request.id, kMethodNotFound, "unknown method " + Quote(request.method));
}

Json Server::Initialize(const Request& request) {
  const Json& wanted = Member(request.params, "protocolVersion");
  if (!wanted.is_string()) {
    return ErrorMessage(request.id, kInvalidParams, "initialize needs a string protocolVersion");
  }
  const Revision revision =
      std::min(ParseRevision(wanted.get<std::string>()).value_or(kNewestWithHandshake),
               kNewestWithHandshake);
  negotiated_ = latest_ = revision;
  client_ = NameIn(Member(request.params, "clientInfo"));
  return ResultMessage(request.id, {{"protocolVersion", Name(revision)},
                                    {"capabilities", Capabilities(revision)},
                                    {"serverInfo", Identity()},
                                    {"instructions", service_->instructions}});
}

Json Server::Discover(const Request& request, Revision revision) const {
  return Result(request.id, revision,
                Cacheable({{"supportedVersions", SupportedRevisions()},
                           {"capabilities", Capabilities(revision)},
                           {"instructions", service_->instructions}},
                          revision));
}

Json Server::List(const Request& request, Revision revision, const char* key, Json items) const {
  const Json& cursor = Member(request.params, "cursor");
  const bool blank = cursor.is_string() && cursor.get_ref<const std::string&>().empty();
  if (!cursor.is_null() && !blank) {
    return ErrorMessage(request.id, kInvalidParams, "invalid cursor: the list has only one page");
  }
  return Result(request.id, revision, Cacheable({{key, std::move(items)}}, revision));
}

Json Server::ListTools(const Request& request, Revision revision) const {
  std::vector<Tool> tools = service_->tools;
  if (service_->update_hints) service_->update_hints(tools);
  Json response = List(request, revision, "tools", Listing(tools, revision));
  if (IsStateless(revision) && response.contains("result"))
    response["result"]["ttlMs"] = kToolsTtlMs;
  return response;
}

std::string Server::ClientName(const Request& request, Revision revision) const {
  return IsStateless(revision) ? NameIn(Member(Member(request.params, "_meta"), kClientInfoKey))
                               : client_;
}

Json Server::ReadResource(const Request& request, Revision revision) const {
  const Json& uri = Member(request.params, "uri");
  if (!uri.is_string()) {
    return ErrorMessage(request.id, kInvalidParams, "resources/read takes a string uri");
  }
  const auto& wanted = uri.get_ref<const std::string&>();
  const auto resource = std::ranges::find(service_->resources, wanted, &Resource::uri);
  if (resource != service_->resources.end()) {
    return Result(request.id, revision, Cacheable({{"contents", Contents(*resource)}}, revision));
  }
  Json error =
      ErrorMessage(request.id, HasResourceNotFound(revision) ? kResourceNotFound : kInvalidParams,
                   absl::StrCat("resource ", Quote(wanted), " not found; resources/list has all"));
  error["error"]["data"] = {{"uri", uri}};
  return error;
}

std::optional<Json> Server::CallTool(const Request& request, Revision revision,
                                     const Reply& reply) {
  const Json& name = Member(request.params, "name");
  const Json& sent = Member(request.params, "arguments");
  // A model's arguments are JSON text, which some clients pass on unparsed.
  const Json parsed =
      sent.is_string() ? ParseStrictly(sent.get<std::string>()).value_or(sent) : Json();
  const Json& given = parsed.is_object() ? parsed : sent;
  if (!name.is_string() || !(given.is_null() || given.is_object())) {
    return ErrorMessage(request.id, kInvalidParams,
                        "tools/call takes a string name and an object of arguments");
  }
  const auto tool = std::ranges::find_if(service_->tools, [&name](const Tool& candidate) {
    return candidate.AnswersTo(name.get_ref<const std::string&>());
  });
  if (tool == service_->tools.end()) {
    return ErrorMessage(request.id, kInvalidParams,
                        "unknown tool " + Quote(name.get<std::string>()));
  }
  // These are results and not protocol errors, so that the model reads them and can try again.
  const auto tool_error = [&](const absl::Status& error) {
    return Result(request.id, revision, ToJson(tool->on_error(error, given), revision));
  };
  absl::StatusOr<Arguments> arguments = Arguments::Parse(tool->parameters, given);
  if (!arguments.ok()) return tool_error(arguments.status());

  const auto call =
      std::make_shared<Call>(ProgressNotifier(request, revision), ClientName(request, revision));
  const auto result = std::make_shared<ToolResult>();
  const absl::Status submitted = calls_.Submit({
      .id = Serialize(request.id),
      .call = call,
      .work = [tool, checked = *std::move(arguments), call,
               result] { *result = Invoke(*tool, checked, *call); },
      .answer =
          [this, id = request.id, revision, reply, call, result] {
            if (call->tools_changed() && !IsStateless(revision)) {
              send_({{"jsonrpc", "2.0"}, {"method", "notifications/tools/list_changed"}});
            }
            reply(call->Close() ? Result(id, revision, ToJson(*result, revision)) : Json());
          },
  });
  if (submitted.ok()) return std::nullopt;
  if (absl::IsResourceExhausted(submitted)) return tool_error(submitted);
  return ErrorMessage(request.id, kInvalidRequest, submitted.message());
}

Call::Notifier Server::ProgressNotifier(const Request& request, Revision revision) const {
  const Json& token = Member(Member(request.params, "_meta"), "progressToken");
  if (!IsId(token)) return nullptr;
  return [this, token, revision](uint64_t progress, const std::string& message) {
    Json params = {{"progressToken", token}, {"progress", progress}};
    if (HasProgressMessages(revision)) params["message"] = message;
    send_({{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
  };
}

Json Server::Identity() const { return {{"name", service_->name}, {"version", service_->version}}; }

Json Server::Result(const Json& id, Revision revision, Json result) const {
  if (IsStateless(revision)) {
    result["resultType"] = "complete";
    result["_meta"][kServerInfoKey] = Identity();
  }
  return ResultMessage(id, std::move(result));
}

Json Server::Reject(const Json& id, int code, absl::string_view message) const {
  if (IsId(id)) return ErrorMessage(id, code, message);
  Json error = ErrorMessage(nullptr, code, message);
  if (latest_ && OmitsUnknownIds(*latest_)) error.erase("id");
  return error;
}

}  // namespace sandy::mcp
