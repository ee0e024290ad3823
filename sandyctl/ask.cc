#include "client/ask/ask.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/gather/view.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/gather.h"

namespace sandy::ctl {
namespace {

struct AskFlags {
  std::vector<std::string> words;
  GatherFlags gather;
};

std::string Lines(const ask::Answer& answer) {
  const ask::Plan& plan = answer.plan;
  std::string text =
      absl::StrCat("  plan: ", plan.source, " (", plan.attempts, " attempt(s))",
                   plan.reason.empty() ? "" : " — ", gather::IndentUntrusted(plan.reason), "\n");
  if (answer.narrative) {
    absl::StrAppend(&text, "  narrative (the model's words, and not a claim): ",
                    gather::IndentUntrusted(answer.narrative->text), "\n");
  } else if (!answer.narrative_error.empty()) {
    absl::StrAppend(&text, "  narrative: none — ", gather::IndentUntrusted(answer.narrative_error),
                    "\n");
  }
  return text;
}

void AddFields(const ask::Answer& answer, const std::string& provider, client::Json& json) {
  const ask::Plan& plan = answer.plan;
  json["plan"] = {{"source", plan.source}, {"attempts", plan.attempts}};
  if (!plan.reason.empty()) json["plan"]["reason"] = plan.reason;
  if (!plan.tasks.empty()) {
    json["request"] = gather::ToJson(gather::Request{answer.gathered.goal, plan.tasks});
  }
  if (!answer.narrative_error.empty()) json["narrativeError"] = answer.narrative_error;
  if (!answer.narrative) return;
  const ask::Completion& told = *answer.narrative;
  json["narrative"] = {{"text", told.text}, {"provider", provider}};
  if (told.input_tokens) json["narrative"]["inputTokens"] = *told.input_tokens;
  if (told.output_tokens) json["narrative"]["outputTokens"] = *told.output_tokens;
}

absl::StatusOr<int> Ask(const Context& context, const AskFlags& flags) {
  std::vector<std::string> words = flags.words;
  words.insert(words.end(), context.trailing.begin(), context.trailing.end());
  if (words.empty()) {
    return absl::InvalidArgumentError("a goal is required. See `sandyctl ask --help`");
  }
  const std::string goal = ToValidUtf8(absl::StrJoin(words, " "));
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(context.config));
  ASSIGN_OR_RETURN(const Gathering gathering, Gathering::Prepare(config, {goal}, flags.gather));
  ASSIGN_OR_RETURN(ask::Answer answer, ask::Ask(context.daemon, config, goal, gathering.options(),
                                                [&gathering](const std::string& line) {
                                                  gathering.ShowProgress(line);
                                                }));
  return gathering.Conclude(
      context, answer.gathered,
      {.verb = "ask", .before = Lines(answer), .add = [&](client::Json& json) {
         AddFields(answer, config.llm.provider, json);
       }});
}

}  // namespace

void AddAskCommand(Command& root) {
  const auto flags = std::make_shared<AskFlags>();
  Command command = root.Add("ask", "Have a model plan calls to MCP servers, and write a report");
  command.Texts("goal", "WORD", flags->words, "What you want to know");
  flags->gather.Declare(command);
  Behaviour behaviour = WithFlags(flags, Ask);
  behaviour.takes_trailing = true;
  command.Does(std::move(behaviour));
}

}  // namespace sandy::ctl
