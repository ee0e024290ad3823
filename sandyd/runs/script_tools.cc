#include "sandyd/runs/script_tools.h"

#include <sys/eventfd.h>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/tool_call.h"
#include "sandyd/replays/replayer.h"

namespace sandy {
namespace {

constexpr uint32_t kMaxUnanswered = 8;

guest::ToolReply Reply(uint32_t id, absl::string_view error, std::string result = "") {
  guest::ToolReply reply;
  reply.set_id(id);
  reply.set_error(std::string(error));
  reply.set_result(std::move(result));
  return reply;
}

}  // namespace

ScriptTools::ScriptTools(const absl::StatusOr<std::unique_ptr<ToolAccess>>& tool_access,
                         audit::Log& audit, audit::Subject subject, RunEvidence& kept,
                         RunApprovals& approvals, uint32_t max_calls, UniqueFd wake,
                         Replayer* replayer)
    : tool_access_(tool_access),
      audit_(audit),
      subject_(std::move(subject)),
      kept_(kept),
      approvals_(approvals),
      max_calls_(max_calls),
      wake_(std::move(wake)),
      replayer_(replayer) {}

absl::Status ScriptTools::Refuse(const guest::ToolCall& call, const absl::Status& why) {
  const audit::Fields fields = {
      {"server", ToValidUtf8(Utf8Prefix(call.server(), kMaxTaskNameBytes))},
      {"tool", ToValidUtf8(Utf8Prefix(call.tool(), kMaxTaskNameBytes))},
      {"argsHash", Sha256Hex(call.arguments())},
      {"attempts", 0},
      {"durationMs", 0},
      {"outcome", "error"},
      {"reason", "server-unavailable"},
      {"error", Displayable(Utf8Prefix(why.message(), 1 * kKiB))}};
  RETURN_IF_ERROR(audit_.Append("mcp_call", subject_, fields).status());
  Finish(Reply(call.id(), why.message()));
  return absl::OkStatus();
}

absl::Status ScriptTools::Begin(const guest::ToolCall& call) {
  if (++calls_ > max_calls_) {
    return absl::OutOfRangeError(absl::StrCat("the script called more than ", max_calls_,
                                              " tools, which is the grant's limits.requests"));
  }
  if (++unanswered_ > kMaxUnanswered) {
    return absl::OutOfRangeError("the script sent sandyd too many calls; leave descriptor 3 alone");
  }
  if (replayer_ != nullptr) {
    Finish(replayer_->Answer(call));
    return absl::OkStatus();
  }
  absl::Status usable = tool_access_.status();
  usable.Update(CheckToolCall(call.server(), call.tool(), call.arguments()));
  if (!usable.ok()) return Refuse(call, usable);

  v1::GatherTask task;
  task.set_server(ToValidUtf8(call.server()));
  task.set_tool(ToValidUtf8(call.tool()));
  task.set_arguments(ToValidUtf8(call.arguments()));
  // Create the call on this thread, so that each server's calls are queued in the script's order.
  auto queued = std::make_unique<ToolCall>(**tool_access_, subject_, kept_, approvals_,
                                           std::move(task), std::nullopt);
  const auto make = [this, id = call.id(),
                     tool = ToValidUtf8(call.tool())](std::unique_ptr<ToolCall> owned) {
    auto outcome = std::move(*owned).Make({[](const std::string&) {}, [this] { return !ending_; }});
    if (!outcome.ok()) return Finish(outcome.status());
    CountMasked(tool, outcome->masked);
    Finish(Reply(id, outcome->failed ? outcome->detail : "", std::move(outcome->json)));
  };
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    threads_.push_back(std::async(std::launch::async, make, std::move(queued)));
  } catch (const std::system_error& error) {
    return ErrnoError("start a thread for a tool's call", error.code().value());
  }
  return absl::OkStatus();
}

void ScriptTools::CountMasked(const std::string& tool, uint64_t count) {
  const absl::MutexLock lock(&mutex_);
  if (count > 0) masked_[tool] += count;
}

std::map<std::string, uint64_t> ScriptTools::masked() const {
  const absl::MutexLock lock(&mutex_);
  return masked_;
}

void ScriptTools::Finish(absl::StatusOr<guest::ToolReply> reply) {
  const absl::MutexLock lock(&mutex_);
  finished_.push_back(std::move(reply));
  eventfd_write(fd(), 1);
}

absl::StatusOr<std::vector<guest::ToolReply>> ScriptTools::TakeReplies() {
  const absl::MutexLock lock(&mutex_);
  std::vector<guest::ToolReply> replies;
  if (finished_.empty()) return replies;
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
  for (auto& reply : std::exchange(finished_, {})) {
    ASSIGN_OR_RETURN(replies.emplace_back(), std::move(reply));
    --unanswered_;
  }
  return replies;
}

}  // namespace sandy
