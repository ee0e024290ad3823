#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <tuple>

#include <nlohmann/json.hpp>

#include "client/rpc/daemon.h"
#include "lib/base/limits.h"
#include "lib/mcp/json_rpc.h"
#include "mcp-http/mcp/session_id.h"
#include "mcp-http/request_context.h"

namespace sandy::front {

inline constexpr size_t kMaxMcpBodyBytes = 4 * kMiB;

// MCP's Streamable HTTP transport, for users whose home is this host. It checks the transport's own
// rules, and passes each message to the user's shim. Thread-safe.
class McpEndpoint {
 public:
  explicit McpEndpoint(const client::Daemon& daemon) : daemon_(daemon) {}

  void Serve(const RequestContext& context, const v1::RemoteUser& user, const std::string& body);

  // The answer to a request of which nothing has been done.
  static http::Response Refusal(const RequestContext& context, const absl::Status& why,
                                const mcp::Json& id = nullptr);
  // For a request that was to be served by another host, whose response may have begun.
  static void ReportFailure(const RequestContext& context, const std::string& body,
                            const absl::Status& why);

 private:
  // The user's subject, the session, and the request's id as JSON.
  using CallKey = std::tuple<std::string, std::string, std::string>;

  void Post(const RequestContext& context, const v1::RemoteUser& user, Conversation conversation,
            const std::string& body);
  void Relay(const RequestContext& context, const v1::RemoteUser& user,
             const Conversation& conversation, const std::string& body, const mcp::Json& message);
  // With no id, it cancels all calls of the session.
  void Cancel(const std::string& subject, const std::string& session, const std::string& id);
  void EndSession(const std::string& session);
  bool HasEnded(const std::string& session);

  const client::Daemon daemon_;
  std::mutex mutex_;
  std::multimap<CallKey, std::stop_source> calls_;
  // The sessions that their clients ended most recently.
  std::set<std::string> ended_;
  std::deque<std::string> ended_in_order_;
};

}  // namespace sandy::front
