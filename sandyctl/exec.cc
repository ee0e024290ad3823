#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/evidence/run_details.h"
#include "client/views/execution_view.h"
#include "client/views/snippet_result.h"
#include "lib/base/time.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"
#include "sandyctl/run_details_view.h"

namespace sandy::ctl {
namespace {

constexpr uint32_t kMaxListed = 1000;

struct ExecFlags {
  std::string id;
  bool wait = false;
  bool replies = false;
  uint32_t offset = 0;
  std::vector<std::string> states;
  uint32_t limit = 20;
};

absl::StatusOr<int> PrintView(const Context& context, const client::View& view, int exit_code) {
  if (context.json) return FinishJson(view.json, exit_code);
  return Finish(absl::EndsWith(view.text, "\n") ? view.text : view.text + "\n", exit_code);
}

absl::StatusOr<int> ListExecutions(const Context& context, const ExecFlags& flags) {
  if (flags.limit == 0) return absl::InvalidArgumentError("--limit must be at least 1");
  ASSIGN_OR_RETURN(const v1::ListRunsResponse listed,
                   client::ListExecutions(context.daemon, flags.states, flags.limit, std::nullopt));
  const client::Json json = client::ListView(listed).json;
  if (json.contains("message")) Note("sandy: " + client::StringMember(json, "message"));
  if (context.json) return FinishJson(json["executions"]);
  std::vector<Row> rows = {{"ID", "STATE", "AGE", "SESSION", "CODE"}};
  for (const v1::Run& run : listed.runs()) {
    rows.push_back({run.id(), client::StateOf(run),
                    FormatAge(absl::Milliseconds(NowMs() - run.created_at_ms())), run.session(),
                    client::PreviewLine(run)});
  }
  return Finish(FormatTable(std::move(rows)));
}

absl::StatusOr<int> Status(const Context& context, const ExecFlags& flags) {
  ASSIGN_OR_RETURN(
      const client::Execution execution,
      client::GetExecution(context.daemon, flags.id,
                           {.wait = flags.wait ? absl::InfiniteDuration() : absl::ZeroDuration(),
                            .from = {.out = flags.offset},
                            .max_bytes = client::kWhole}));
  return PrintView(context, client::StatusView(execution),
                   flags.wait ? execution.report.result().exit_code() : 0);
}

absl::StatusOr<int> ShowRun(const Context& context, const ExecFlags& flags) {
  ASSIGN_OR_RETURN(const client::Json details,
                   evidence::ReadRunDetails(context.daemon, flags.id, flags.replies));
  return context.json ? FinishJson(details) : Finish(FormatRunDetails(details));
}

absl::StatusOr<int> Cancel(const Context& context, const ExecFlags& flags) {
  ASSIGN_OR_RETURN(const client::Cancellation cancellation,
                   client::CancelExecution(context.daemon, flags.id, /*stop=*/{}));
  return PrintView(context, client::CancelView(cancellation), cancellation.success ? 0 : 1);
}

}  // namespace

void AddExecCommand(Command& root) {
  const auto flags = std::make_shared<ExecFlags>();
  Command exec = root.Add("exec", "List, follow or cancel your runs, whichever client began them");
  exec.Add("list", "List your runs, newest first")
      .Texts("--state", "STATE", flags->states,
             "Only these; repeat it for more: " + absl::StrJoin(client::StateNames(), ", "))
      .Number("--limit", kMaxListed, flags->limit, "The most to list (default: 20)")
      .Does(WithFlags(flags, ListExecutions));
  exec.Add("status", "Show a run's state and its output so far")
      .RequiredText("id", "ID", flags->id, "The run")
      .Flag("--wait", flags->wait, "Wait for it to end, and exit as it did")
      .Number("--offset", UINT32_MAX, flags->offset, "Skip this many characters of stdout")
      .Does(WithFlags(flags, Status));
  exec.Add("show", "Show a run's code, requests and output (its owner and auditors)")
      .RequiredText("id", "ID", flags->id, "The run, or a gather's session")
      .Flag("--replies", flags->replies, "Show each request's reply too")
      .Does(WithFlags(flags, ShowRun));
  exec.Add("cancel", "Stop a run")
      .RequiredText("id", "ID", flags->id, "The run")
      .Does(WithFlags(flags, Cancel));
}

}  // namespace sandy::ctl
