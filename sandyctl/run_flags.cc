#include "sandyctl/run_flags.h"

#include <cmath>

#include <absl/strings/numbers.h>

#include "client/gather/servers.h"
#include "lib/base/text.h"

namespace sandy::ctl {
namespace {

absl::StatusOr<uint64_t> TimeoutMs(const std::string& text) {
  constexpr double kMaxSeconds = 1e9;  // Any grant's limit is lower; this keeps the cast defined.
  double seconds = 0;
  if (text.empty() || (absl::SimpleAtod(text, &seconds) && seconds > 0 && seconds <= kMaxSeconds)) {
    return static_cast<uint64_t>(std::ceil(seconds * 1000));
  }
  return absl::InvalidArgumentError("--timeout: " + Quote(text) +
                                    " is not a number of seconds above 0 and up to 1e9");
}

}  // namespace

void RunFlags::Declare(Command& command, const std::string& no_session) {
  command.Flag("--async", async, "Print the run's id and leave it running; see `sandyctl exec`")
      .Text("--session", "NAME", session, "The session to run in (default: " + no_session + ")");
  aws.Declare(command);
  command
      .Texts("--kube-context", "NAME", kube_contexts,
             "A context of your kubeconfig. Repeat it for more (default: the current one)")
      .Text("--timeout", "SECONDS", timeout,
            "Stop the run after this long (default: the grant's limit; 30 for a snippet)")
      .Text("--backend", "NAME", backend, "native, docker or microvm (default: the grant's first)");
}

bool RunFlags::any() const {
  return async || aws.imds_port != 0 || !aws.profiles.empty() || !kube_contexts.empty() ||
         !(session + timeout + backend + aws.region).empty();
}

absl::StatusOr<client::RunOptions> RunFlags::ToOptions(const Context& context) const {
  client::RunOptions options = aws.ToOptions();
  options.detach = async;
  options.kube_contexts = kube_contexts;
  options.backend = backend;
  ASSIGN_OR_RETURN(options.timeout_ms, TimeoutMs(timeout));
  // Errors in the config are fatal only if the user named it.
  const absl::Status offered = gather::OfferServers(context.config, options);
  if (!context.config.empty()) RETURN_IF_ERROR(offered);
  return options;
}

}  // namespace sandy::ctl
