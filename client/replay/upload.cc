#include "client/replay/upload.h"

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::replay {
namespace {

using Kind = evidence::Source::Kind;

constexpr size_t kBodyPartBytes = 1 * kMiB;

absl::Status AddCode(evidence::Source& source, const RecordedRun& run, v1::ReplayStart& start) {
  const v1::RunInputs& inputs = start.inputs();
  v1::StartRunRequest& request = *start.mutable_run();
  request.set_script(inputs.script());
  *request.mutable_args() = inputs.args();
  if (inputs.script().empty()) request.mutable_snippet()->set_language(inputs.language());
  size_t bytes = 0;
  for (const v1::RunInputs::File& file : inputs.files()) {
    ASSIGN_OR_RETURN(std::string content, source.ReadBody(run.run, Kind::kInput, file.sha256()));
    bytes += content.size();
    if (bytes > kMaxSnapshotBytes) return absl::NotFoundError("it is too large for a run");
    if (!inputs.script().empty()) {
      v1::SourceFile& added = *request.add_files();
      added.set_path(file.path());
      added.set_content(std::move(content));
    } else if (file.path() == "tests") {
      request.mutable_snippet()->set_tests(ToValidUtf8(content));
    } else {
      request.mutable_snippet()->set_code(ToValidUtf8(content));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ReplayStart> TryReadStart(evidence::Source& source, const RecordedRun& run) {
  v1::ReplayStart start;
  ASSIGN_OR_RETURN(*start.mutable_inputs(), source.ReadInputs(run.run, run.inputs));
  RETURN_IF_ERROR(AddCode(source, run, start));
  if (!run.clock.empty()) {
    ASSIGN_OR_RETURN(*start.mutable_clock(), source.ReadBody(run.run, Kind::kInput, run.clock));
  }
  start.set_of_run(run.run.run());
  start.set_started_at_ms(run.started_at_ms);
  for (const auto& [name, port] : run.hosts) {
    v1::ReplayStart::Host& host = *start.add_hosts();
    host.set_host(name);
    host.set_port(port);
  }
  return start;
}

// Fills in `exchange`, and returns the reply's body.
absl::StatusOr<std::string> ReadReply(evidence::Source& source, const RecordedRun& run,
                                      const RecordedCall& call, v1::RecordedExchange& exchange) {
  if (!call.request.empty()) {
    // A refusal has no reply, and nor has a request that the script gave up on.
    if (call.reply_head.empty() && !(call.refusal.empty() && call.error.empty())) return "";
    ASSIGN_OR_RETURN(*exchange.mutable_reply_head(),
                     source.ReadBody(run.run, Kind::kExchange, call.reply_head));
    return source.ReadBody(run.run, Kind::kExchange, call.reply);
  }
  if (call.error.empty()) return source.ReadBody(run.run, Kind::kInput, call.reply);
  if (!call.error_text.empty()) {
    ASSIGN_OR_RETURN(const std::string words,
                     source.ReadBody(run.run, Kind::kInput, call.error_text));
    exchange.set_error(absl::StrCat(call.error, ": ", ToValidUtf8(words)));
  }
  return "";
}

absl::StatusOr<v1::RecordedExchange> Describe(evidence::Source& source, const RecordedRun& run,
                                              const RecordedCall& call) {
  v1::RecordedExchange exchange;
  exchange.set_action(call.action);
  exchange.set_request_sha256(call.request);
  exchange.set_refusal(call.refusal);
  exchange.set_error(call.error);
  exchange.set_server(call.server);
  exchange.set_tool(call.tool);
  exchange.set_args_sha256(call.args);
  // Without its text, a request can still be found by its digest.
  const absl::StatusOr<std::string> text = source.ReadBody(run.run, Kind::kExchange, call.request);
  if (!absl::IsNotFound(text.status())) RETURN_IF_ERROR(text.status());
  exchange.set_request(ToValidUtf8(text.value_or("")));
  return exchange;
}

}  // namespace

std::string WhyMissing(const std::string& not_kept, const absl::Status& read) {
  return not_kept.empty() ? Message(read)
                          : "it was not kept, as " + evidence::ExplainNotKept(not_kept);
}

absl::StatusOr<v1::ReplayStart> ReadStart(evidence::Source& source, const RecordedRun& run) {
  absl::StatusOr<v1::ReplayStart> start = TryReadStart(source, run);
  if (!absl::IsNotFound(start.status())) return start;
  return absl::NotFoundError("its code is missing: " + WhyMissing(run.not_kept, start.status()));
}

absl::StatusOr<std::string> SendCalls(evidence::Source& source, const RecordedRun& run,
                                      const client::Daemon::ReplaySender& send) {
  std::string missing;
  v1::ReplayPart part;
  for (const RecordedCall& call : run.calls) {
    ASSIGN_OR_RETURN(*part.mutable_exchange(), Describe(source, run, call));
    absl::StatusOr<std::string> body = ReadReply(source, run, call, *part.mutable_exchange());
    if (absl::IsNotFound(body.status())) {
      if (missing.empty()) {
        missing = absl::StrCat("the reply to ", call.action,
                               " is missing: ", WhyMissing(call.not_kept, body.status()));
      }
      part.mutable_exchange()->set_is_missing(true);
      body = "";
    }
    RETURN_IF_ERROR(body.status());
    bool is_open = send(part);
    for (size_t at = 0; is_open && at < body->size(); at += kBodyPartBytes) {
      part.set_body(body->substr(at, kBodyPartBytes));
      is_open = send(part);
    }
    if (!is_open) break;
  }
  return missing;
}

}  // namespace sandy::replay
