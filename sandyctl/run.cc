#include "lib/client/run.h"

#include <cmath>
#include <memory>

#include <absl/strings/numbers.h>

#include "lib/base/text.h"
#include "sandyctl/attend.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct Flags {
  std::string script;
  std::string session;
  AwsFlags aws;
  std::string kube_context;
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

absl::StatusOr<int> Run(const Context& context, const Flags& flags) {
  client::RunOptions options = flags.aws.ToOptions();
  options.args = context.trailing;
  options.kube_context = flags.kube_context;
  options.backend = flags.backend;
  ASSIGN_OR_RETURN(options.timeout_ms, TimeoutMs(flags.timeout));

  if (!flags.session.empty()) {
    return Attend(context, options, [&](const client::RunOptions& attended) {
      return client::RunInSession(context.daemon, flags.session, flags.script, std::nullopt,
                                  attended);
    });
  }
  ASSIGN_OR_RETURN(const client::Snapshot snapshot, client::SnapshotFile(flags.script));
  options.on_accepted = [](const client::Session& session) {
    Note("sandy: session: " + session.record.name());
    Note("sandy: output: " + Printable(session.folder.output_path()));
  };
  return Attend(context, options, [&](const client::RunOptions& attended) {
    return client::RunInNewSession(context.daemon, snapshot, client::Lifetime::kKept, attended);
  });
}

}  // namespace

void AddRunCommand(Command& root) {
  const auto flags = std::make_shared<Flags>();
  Command run = root.Add("run", "Run a TypeScript script; its arguments follow --");
  run.RequiredText("--script", "FILE", flags->script,
                   "With --session, a file in its scripts folder; otherwise any file")
      .Text("--session", "NAME", flags->session, "The session to run in (default: a new one)");
  flags->aws.Declare(run);
  run.Text("--kube-context", "NAME", flags->kube_context,
           "The kubeconfig's context (default: the current one, if the grant lists it)")
      .Text("--timeout", "SECONDS", flags->timeout,
            "Stop the script after this long (default: the grant's limit)")
      .Text("--backend", "NAME", flags->backend,
            "native, docker or microvm (default: the grant's first)")
      .Does({.action = [flags](const Context& context) { return Run(context, *flags); },
             .reports_as_run = true,
             .takes_trailing = true});
}

}  // namespace sandy::ctl
