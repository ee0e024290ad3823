#include "client/runs/run.h"

#include <unistd.h>

#include <cmath>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "client/gather/servers.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/foreground_run.h"
#include "sandyctl/gather.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct RunFlags {
  std::string request;
  GatherFlags gather;

  std::string script;
  std::string code;
  std::string cached;
  std::string save_as;
  std::string tests;
  bool async = false;
  std::string session;
  AwsFlags aws;
  std::vector<std::string> kube_contexts;
  std::string timeout;
  std::string backend;
};

absl::StatusOr<uint64_t> TimeoutMs(const std::string& text) {
  constexpr double kMaxSeconds = 1e9;  // Any grant's limit is lower; this keeps the cast defined.
  double seconds = 0;
  if (text.empty() || (absl::SimpleAtod(text, &seconds) && seconds > 0 && seconds <= kMaxSeconds)) {
    return static_cast<uint64_t>(std::ceil(seconds * 1000));
  }
  return absl::InvalidArgumentError("--timeout: " + Quote(text) +
                                    " is not a number of seconds above 0 and up to 1e9");
}

absl::Status CheckChoice(const RunFlags& flags) {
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

absl::StatusOr<v1::Snippet> ReadSnippet(const RunFlags& flags) {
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

absl::StatusOr<int> RunScript(const Context& context, const RunFlags& flags) {
  RETURN_IF_ERROR(CheckChoice(flags));
  client::RunOptions options = flags.aws.ToOptions();
  options.detach = flags.async;
  options.args = context.trailing;
  options.kube_contexts = flags.kube_contexts;
  options.backend = flags.backend;
  ASSIGN_OR_RETURN(options.timeout_ms, TimeoutMs(flags.timeout));
  // Errors in the config are fatal only if the user named it with -c.
  const absl::Status offered = gather::OfferServers(context.config, options);
  if (!context.config.empty()) RETURN_IF_ERROR(offered);

  if (flags.script.empty()) {
    ASSIGN_OR_RETURN(const v1::Snippet snippet, ReadSnippet(flags));
    return RunInForeground(context, options, [&](const client::RunOptions& attended) {
      return client::RunSnippet(context.daemon, flags.session, snippet, attended);
    });
  }
  if (!flags.session.empty()) {
    return RunInForeground(context, options, [&](const client::RunOptions& attended) {
      return client::RunInSession(context.daemon, flags.session, flags.script, std::nullopt,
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

absl::Status CheckRequestChoice(const Context& context, const RunFlags& flags) {
  const std::string given = flags.script + flags.code + flags.cached + flags.save_as + flags.tests +
                            flags.session + flags.timeout + flags.backend + flags.aws.region;
  if (!given.empty() || flags.async || flags.aws.imds_port != 0 || !flags.aws.profiles.empty() ||
      !flags.kube_contexts.empty() || !context.trailing.empty() ||
      absl::EndsWith(flags.request, ".ts")) {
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

absl::StatusOr<int> Run(const Context& context, const RunFlags& flags) {
  if (flags.request.empty()) return RunScript(context, flags);
  RETURN_IF_ERROR(CheckRequestChoice(context, flags));
  const absl::StatusOr<int> code = RunRequest(context, flags.request, flags.gather);
  return code.ok() ? *code : PrintError(code.status(), context.json, /*as_run=*/false);
}

}  // namespace

void AddRunCommand(Command& root) {
  const auto flags = std::make_shared<RunFlags>();
  Command run = root.Add(
      "run", "Run a request to MCP servers, or a script or snippet, whose arguments follow --");
  run.Text("request", "REQUEST", flags->request, "A request's file, or the name of a template");
  flags->gather.Declare(run);
  run.Text("--script", "FILE", flags->script,
           "With --session, a file in its scripts folder; otherwise any file")
      .Text("--code", "TEXT", flags->code,
            "A snippet: the body of an async function. - reads stdin")
      .Text("--cached", "NAME", flags->cached, "A cached snippet")
      .Text("--save-as", "NAME", flags->save_as, "Cache --code under this name if it succeeds")
      .Text("--tests", "FILE", flags->tests, "Tests to run after the snippet. - reads stdin")
      .Flag("--async", flags->async, "Print the run's id and leave it running; see `sandyctl exec`")
      .Text("--session", "NAME", flags->session,
            "The session to run in (default: a new one for a script, and none for a snippet)");
  flags->aws.Declare(run);
  run.Texts("--kube-context", "NAME", flags->kube_contexts,
            "A context of your kubeconfig. Repeat it for more (default: the current one)")
      .Text("--timeout", "SECONDS", flags->timeout,
            "Stop the script after this long (default: the grant's limit; 30 for a snippet)")
      .Text("--backend", "NAME", flags->backend,
            "native, docker or microvm (default: the grant's first)")
      .Does({.action = [flags](const Context& context) { return Run(context, *flags); },
             .reports_as_run = true,
             .takes_trailing = true});
}

}  // namespace sandy::ctl
