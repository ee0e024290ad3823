#include "sandyd/replays/replayer.h"

#include <algorithm>
#include <optional>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

using gateway::Intent;

constexpr int kMaxUnansweredActions = 5;
constexpr size_t kMaxUnansweredActionBytes = 300;

std::string ReplayedAction(const Intent& intent) {
  const gateway::AwsCall& call = intent.aws();
  if (!call.operation().empty()) return absl::StrCat(call.service(), ":", call.operation());
  Intent masked = intent;
  if (!intent.recorded_host().empty()) masked.set_host(intent.recorded_host());
  if (!intent.recorded_path().empty()) masked.set_path(intent.recorded_path());
  return RawName(masked);
}

}  // namespace

Replayer::Replayer(Run& run, const Recording& recording, uint32_t max_requests)
    : run_(run), recording_(recording), max_requests_(max_requests) {
  for (size_t i = 0; i < recording.tool_calls.size(); ++i) {
    const RecordedToolCall& call = recording.tool_calls[i];
    RecordedTool& tool = tools_[{call.server, call.tool}];
    tool.unanswered.insert(i);
    tool.by_arguments[call.args_sha256].insert(i);
  }
}

std::optional<size_t> Replayer::RecordedTool::Take(const std::string& args_sha256) {
  const auto same = by_arguments.find(args_sha256);
  if (same == by_arguments.end()) {
    if (unanswered.empty()) return std::nullopt;
    return unanswered.extract(unanswered.begin()).value();
  }
  // Once all the answers to a call have been given, the last is given again.
  std::set<size_t>& calls = same->second;
  while (calls.size() > 1 && !unanswered.contains(*calls.begin())) calls.erase(calls.begin());
  unanswered.erase(*calls.begin());
  return *calls.begin();
}

gateway::Verdict Replayer::Authorize(const Intent& intent) {
  if (++requests_ > max_requests_) {
    const std::string why = absl::StrCat("the script made more than ", max_requests_,
                                         " requests, which is the grant's limits.requests");
    run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, why));
    return Refusal(why);
  }
  // A lookup or a connection that is refused here was refused in the recorded run too.
  if (intent.kind() == Intent::REQUEST) Count(intent.replay_match(), ReplayedAction(intent));
  return {};
}

void Replayer::GatewayLost() {
  run_.Stop(MakeResult(v1::RunResult::FAILED, "the gateway stopped; start the replay again"));
}

absl::StatusOr<guest::ToolReply> Replayer::Answer(const guest::ToolCall& call) {
  const std::vector<RecordedToolCall>& calls = recording_.tool_calls;
  const std::string args_sha256 = Sha256Hex(call.arguments());
  const auto tool = tools_.find({call.server(), call.tool()});
  const std::optional<size_t> found =
      tool != tools_.end() ? tool->second.Take(args_sha256) : std::nullopt;

  guest::ToolReply reply;
  reply.set_id(call.id());
  if (!found || calls[*found].is_missing) {
    Count(Intent::UNANSWERED, "tool " + call.tool());
    reply.set_error("this is a replay, and its recording has no answer to this call");
    return reply;
  }
  Count(calls[*found].args_sha256 == args_sha256 ? Intent::EXACT : Intent::LOOSE, "");
  ASSIGN_OR_RETURN(std::string answer, calls[*found].answer.Read(recording_.file.get()));
  if (calls[*found].failed) {
    reply.set_error(ToValidUtf8(answer));
  } else {
    reply.set_result(std::move(answer));
  }
  return reply;
}

void Replayer::AddEvidence(const guest::Receipt& receipt, const std::string& data_file) {
  const absl::MutexLock lock(&mutex_);
  v1::ReplayResult::Entry& entry = *result_.add_evidence();
  entry.set_summary(receipt.summary());
  entry.set_data_file(ToValidUtf8(data_file));
  entry.set_data_sha256(receipt.data_sha256());
}

v1::ReplayResult Replayer::result() const {
  const absl::MutexLock lock(&mutex_);
  return result_;
}

void Replayer::Count(Intent::ReplayMatch match, const std::string& action) {
  const absl::MutexLock lock(&mutex_);
  if (match == Intent::EXACT) return result_.set_matched(result_.matched() + 1);
  if (match == Intent::LOOSE) return result_.set_matched_loosely(result_.matched_loosely() + 1);
  result_.set_unanswered(result_.unanswered() + 1);
  const std::string name = Printable(Utf8Prefix(action, kMaxUnansweredActionBytes));
  const auto& listed = result_.unanswered_actions();
  if (listed.size() < kMaxUnansweredActions &&
      std::count(listed.begin(), listed.end(), name) == 0) {
    result_.add_unanswered_actions(name);
  }
}

}  // namespace sandy
