#include "sandyctl/gather.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/evidence/keys.h"
#include "client/gather/view.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

// Long enough to finish writing a report.
constexpr absl::Duration kGatherInterruptGrace = absl::Seconds(15);

// OpenSSL and Protobuf's JSON parser take milliseconds to set themselves up, and a report needs
// both.
void SetUpLibrariesForReport(const std::stop_token& /*stop*/) {
  Sha256Hex(RandomHex(1));
  v1::Statement statement;
  evidence::ParseJsonText("{}", statement).IgnoreError();
}

}  // namespace

void GatherFlags::Declare(Command& command) {
  command.Flag("--offline", offline, "Give the MCP servers no network")
      .Flag("--no-progress", no_progress, "Print nothing as the calls start and end")
      .Text("-o,--audit", "FILE", audit, "Append the calls' audit records to this file");
}

absl::StatusOr<Gathering> Gathering::Prepare(const config::Config& config,
                                             const gather::Request& request,
                                             const GatherFlags& flags) {
  ASSIGN_OR_RETURN(report::Destination destination, gather::DestinationOf(request, config));
  Gathering gathering(flags, std::move(destination));
  gathering.flags_.no_progress |= !config.stream_progress;
  if (!flags.audit.empty()) {
    absl::StatusOr<UniqueFd> file = Open(flags.audit, O_WRONLY | O_CREAT | O_APPEND, 0600);
    RETURN_IF_ERROR(
        WithCode(absl::StatusCode::kInvalidArgument, Annotate(file.status(), "--audit")));
    gathering.audit_ = *std::move(file);
  }
  ASSIGN_OR_RETURN(gathering.interrupts_, client::Interrupts::Watch(kGatherInterruptGrace));
  return gathering;
}

gather::Options Gathering::options() const {
  gather::Options options = {.offline = flags_.offline, .stop = interrupts_->token()};
  if (!flags_.no_progress) {
    options.on_progress = [](const gather::Progress& progress) { Note(gather::ToText(progress)); };
  }
  return options;
}

void Gathering::ShowProgress(const std::string& line) const {
  if (!flags_.no_progress) Note(line);
}

absl::Status Gathering::CopyAudit(const gather::Gathered& gathered) const {
  if (!audit_.valid()) return absl::OkStatus();
  // In one write, so that runs which share the file do not mix their lines.
  return Annotate(WriteAll(audit_.get(), absl::StrJoin(gathered.transcript, "\n") + "\n"),
                  "--audit: " + Printable(flags_.audit));
}

absl::StatusOr<int> Gathering::Conclude(const Context& context, gather::Gathered& gathered,
                                        const Extras& extras) const {
  const absl::Status& written =
      gathered.published.emplace(report::Publish(context.daemon, gathered.report, destination_))
          .status();
  const absl::Status copied = CopyAudit(gathered);
  if (!written.ok()) Note("error: the report was not written: " + Message(written));
  if (!copied.ok()) Note("error: " + Message(copied));
  for (const std::string& sentence : approvals::RunSentences(gathered.approvals)) {
    if (!context.json) Note("[sandy] " + sentence);
  }
  const int code = written.ok() && copied.ok() ? 0 : 1;

  if (context.json) {
    client::Json json = gather::ToJson(gathered);
    if (extras.add) extras.add(json);
    json["transcript"] = gather::TranscriptJson(gathered);
    return FinishJson(json, code);
  }
  const std::string copy = audit_.valid() && copied.ok() ? Printable(flags_.audit) + ", and " : "";
  return Finish(
      absl::StrCat("Sandy ", extras.verb, "\n  goal: ", gather::IndentUntrusted(gathered.goal),
                   "\n", extras.before, gather::ToText(gathered), "  audit: ", copy, "session ",
                   gathered.report.session(), " in sandyd's log\n"),
      code);
}

absl::StatusOr<int> RunRequest(const Context& context, const std::string& name,
                               const GatherFlags& flags) {
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(context.config));
  ASSIGN_OR_RETURN(const gather::Request request, gather::LoadRequest(name, config));
  ASSIGN_OR_RETURN(const Gathering gathering, Gathering::Prepare(config, request, flags));
  // This overlaps with the calls. If the thread cannot start, the report does the same work later.
  const absl::StatusOr<std::jthread> setting_up = StartThread(SetUpLibrariesForReport);
  ASSIGN_OR_RETURN(gather::Gathered gathered,
                   gather::Gather(context.daemon, config, request, gathering.options()));
  return gathering.Conclude(context, gathered, {.verb = "run"});
}

}  // namespace sandy::ctl
