#include "client/runs/run.h"

#include <unistd.h>

#include <memory>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/languages.h"
#include "sandyctl/commands.h"
#include "sandyctl/foreground_run.h"
#include "sandyctl/gather.h"
#include "sandyctl/print.h"
#include "sandyctl/run_flags.h"

namespace sandy::ctl {
namespace {

struct RunChoice {
  std::string request;
  GatherFlags gather;

  std::string script;
  std::string code;
  std::string cached;
  std::string save_as;
  std::string tests;
  RunFlags run;
};

absl::Status CheckChoice(const RunChoice& flags) {
  const int sources = !flags.script.empty() + !flags.code.empty() + !flags.cached.empty();
  if (sources > 1 || (sources == 0 && flags.tests.empty())) {
    return absl::InvalidArgumentError(
        "a request file, or exactly one of --script, --code and --cached, is required. See "
        "`sandyctl run --help`");
  }
  if (flags.gather.any()) {
    return absl::InvalidArgumentError(
        "--offline, --no-progress and --audit go with a request file, and not with a script");
  }
  if (!flags.script.empty() && !flags.tests.empty()) {
    return absl::InvalidArgumentError("--tests goes with --code or --cached, and not --script");
  }
  if (!flags.save_as.empty() && flags.code.empty()) {
    return absl::InvalidArgumentError("--save-as needs --code");
  }
  return absl::OkStatus();
}

// "-" is stdin.
absl::StatusOr<std::string> ReadSource(const char* option, const std::string& path) {
  absl::StatusOr<std::string> text =
      path == "-" ? ReadAll(STDIN_FILENO, kMaxScriptBytes) : ReadFile(path, kMaxScriptBytes);
  if (text.ok()) return text;
  return WithCode(absl::StatusCode::kInvalidArgument, Annotate(text.status(), option));
}

absl::StatusOr<v1::Snippet> ReadSnippet(const RunChoice& flags) {
  if (flags.code == "-" && flags.tests == "-") {
    return absl::InvalidArgumentError("only one of --code and --tests can read stdin");
  }
  v1::Snippet snippet;
  if (flags.code == "-") {
    ASSIGN_OR_RETURN(*snippet.mutable_code(), ReadSource("--code", flags.code));
  } else if (!flags.code.empty()) {
    snippet.set_code(flags.code);
  }
  if (!flags.tests.empty()) {
    ASSIGN_OR_RETURN(*snippet.mutable_tests(), ReadSource("--tests", flags.tests));
  }
  snippet.set_cached(ToValidUtf8(flags.cached));
  snippet.set_save_as(ToValidUtf8(flags.save_as));
  return snippet;
}

absl::StatusOr<int> RunScript(const Context& context, const RunChoice& flags) {
  RETURN_IF_ERROR(CheckChoice(flags));
  ASSIGN_OR_RETURN(client::RunOptions options, flags.run.ToOptions(context));
  options.args = context.trailing;

  if (flags.script.empty()) {
    ASSIGN_OR_RETURN(const v1::Snippet snippet, ReadSnippet(flags));
    return RunInForeground(context, options, [&](const client::RunOptions& attended) {
      return client::RunSnippet(context.daemon, flags.run.session, snippet, attended);
    });
  }
  if (!flags.run.session.empty()) {
    return RunInForeground(context, options, [&](const client::RunOptions& attended) {
      return client::RunInSession(context.daemon, flags.run.session, flags.script, std::nullopt,
                                  attended);
    });
  }
  ASSIGN_OR_RETURN(const client::Snapshot snapshot, client::SnapshotFile(flags.script));
  options.on_accepted = [](const client::Session& session) {
    Note("sandy: session: " + session.record.name());
    Note("sandy: output: " + Printable(session.folder.output_path()));
  };
  return RunInForeground(context, options, [&](const client::RunOptions& attended) {
    return client::RunInNewSession(context.daemon, snapshot, client::Lifetime::kKept, attended);
  });
}

absl::Status CheckRequestChoice(const Context& context, const RunChoice& flags) {
  const std::string given = flags.script + flags.code + flags.cached + flags.save_as + flags.tests;
  if (!given.empty() || flags.run.any() || !context.trailing.empty() ||
      policy::LanguageOfScript(flags.request)) {
    return absl::InvalidArgumentError(
        Quote(flags.request) +
        " is taken for a request, which has none of a script's options. Name a script with "
        "--script, and put its arguments after --");
  }
  const bool looks_like_code = flags.request.find_first_of(" (;") != std::string::npos;
  if (looks_like_code && access(flags.request.c_str(), F_OK) != 0) {
    return absl::InvalidArgumentError(
        Quote(flags.request) + " is no request's file. To run it as code, put --code before it");
  }
  return absl::OkStatus();
}

absl::StatusOr<int> Run(const Context& context, const RunChoice& flags) {
  if (flags.request.empty()) return RunScript(context, flags);
  RETURN_IF_ERROR(CheckRequestChoice(context, flags));
  const absl::StatusOr<int> code = RunRequest(context, flags.request, flags.gather);
  return code.ok() ? *code : PrintError(code.status(), context.json, /*as_run=*/false);
}

}  // namespace

void AddRunCommand(Command& root) {
  const auto flags = std::make_shared<RunChoice>();
  Command run = root.Add(
      "run", "Run a request to MCP servers, or a script or snippet, whose arguments follow --");
  run.Text("request", "REQUEST", flags->request, "A request's file, or the name of a template");
  flags->gather.Declare(run);
  run.Text("--script", "FILE", flags->script,
           "A .ts, .py or .sh file. With --session, one in its scripts folder")
      .Text("--code", "TEXT", flags->code,
            "A snippet: the body of an async function. - reads stdin")
      .Text("--cached", "NAME", flags->cached, "A cached snippet")
      .Text("--save-as", "NAME", flags->save_as, "Cache --code under this name if it succeeds")
      .Text("--tests", "FILE", flags->tests, "Tests to run after the snippet. - reads stdin");
  flags->run.Declare(run, "a new one for a script, and none for a snippet");
  run.Does({.action = [flags](const Context& context) { return Run(context, *flags); },
            .reports_as_run = true,
            .takes_trailing = true});
}

}  // namespace sandy::ctl
