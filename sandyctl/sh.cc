#include <memory>

#include <absl/strings/str_join.h>

#include "client/runs/run.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/foreground_run.h"
#include "sandyctl/run_flags.h"

namespace sandy::ctl {
namespace {

struct ShellFlags {
  std::string command;
  RunFlags run;
};

// The words become the command's text, so that the run's record shows and hashes them.
std::string CommandLineOf(const std::vector<std::string>& words) {
  return absl::StrJoin(
      words, " ", [](std::string* line, const std::string& word) { *line += ShellQuote(word); });
}

absl::StatusOr<int> RunShell(const Context& context, const ShellFlags& flags) {
  if (flags.command.empty() && context.trailing.empty()) {
    return absl::InvalidArgumentError(
        "give a command with -c, or a program and its arguments after --. See `sandyctl sh "
        "--help`");
  }
  ASSIGN_OR_RETURN(client::RunOptions options, flags.run.ToOptions(context));
  if (!flags.command.empty()) options.args = context.trailing;
  const std::string command =
      flags.command.empty() ? CommandLineOf(context.trailing) : flags.command;
  return RunInForeground(
      context, options,
      [&](const client::RunOptions& attended) {
        return client::RunCommand(context.daemon, flags.run.session, command, attended);
      },
      OutputPrinter::Stdout::kAllData);
}

}  // namespace

void AddShellCommand(Command& root) {
  const auto flags = std::make_shared<ShellFlags>();
  Command sh = root.Add(
      "sh", "Run a bash command in a sandbox, or the program and arguments that follow --");
  sh.Text("-c,--command", "COMMAND", flags->command,
          "The command. Words after -- are then its $1, $2 and so on. Here, name a config with "
          "--config");
  flags->run.Declare(sh, "none, so no file is kept");
  sh.Does({.action = [flags](const Context& context) { return RunShell(context, *flags); },
           .reports_as_run = true,
           .takes_trailing = true});
}

}  // namespace sandy::ctl
