// sandy-mcp-http, the front: it serves remote users over HTTP. It is a separate, unprivileged
// process, so that root parses no HTTP and no token. docs/remote.md describes it.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/common/process.h"
#include "client/views/run_report.h"
#include "lib/base/default_socket.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/base/version.h"
#include "mcp-http/http/server.h"
#include "mcp-http/router.h"

namespace sandy::front {
namespace {

constexpr size_t kIdleDaemonConnections = 64;

struct Flags {
  std::string socket;
  std::string listen;
  std::string certificate;
  std::string key;
  bool behind_proxy = false;
  std::string self;
  size_t max_connections = 1024;
  uint32_t drain_seconds = 30;
};

absl::StatusOr<policy::Endpoint> ParseListenAddress(absl::string_view text) {
  const bool any_port = absl::ConsumeSuffix(&text, ":0");
  absl::StatusOr<policy::Endpoint> address =
      policy::Endpoint::ParseHostPort(absl::StrCat(text, any_port ? ":1" : ""));
  RETURN_IF_ERROR(Annotate(address.status(), "--listen"));
  if (any_port) address->port = 0;
  if (address->host == "localhost") address->host = "127.0.0.1";
  return address;
}

// Call before any thread starts. Returns the signalfd on which signals arrive.
absl::StatusOr<UniqueFd> PrepareFrontProcess() {
  RETURN_IF_ERROR(client::PrepareProcess());
  // Tokens pass through this process, so it leaves no core file.
  RETURN_IF_ERROR(Sys(prctl(PR_SET_DUMPABLE, 0), "prctl"));
  rlimit files = {};
  RETURN_IF_ERROR(Sys(getrlimit(RLIMIT_NOFILE, &files), "getrlimit"));
  files.rlim_cur = files.rlim_max;
  RETURN_IF_ERROR(Sys(setrlimit(RLIMIT_NOFILE, &files), "setrlimit"));
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&taken, signal);
  RETURN_IF_ERROR(Sys(sigprocmask(SIG_BLOCK, &taken, nullptr), "sigprocmask"));
  return OwnFd(signalfd(-1, &taken, SFD_CLOEXEC), "signalfd");
}

// SIGHUP reads the certificate again, SIGINT stops at once, and SIGTERM lets requests finish.
absl::Status RunUntilStopped(http::Server& server, const Flags& flags, int signals) {
  while (true) {
    RETURN_IF_ERROR(server.RunUntil(signals));
    signalfd_siginfo signal = {};
    RETURN_IF_ERROR(Sys(read(signals, &signal, sizeof signal), "read a signal"));
    if (signal.ssi_signo == SIGINT) return absl::OkStatus();
    if (signal.ssi_signo == SIGTERM) {
      Log("stopping");
      return server.Drain(signals, After(absl::Seconds(flags.drain_seconds)));
    }
    if (flags.certificate.empty()) continue;
    const absl::StatusOr<http::TlsContext> tls = http::LoadTls(flags.certificate, flags.key);
    LogIfError(tls.status(), "keeping the old certificate");
    if (!tls.ok()) continue;
    server.SetTls(*tls);
    Log("read the certificate again");
  }
}

absl::Status Serve(const Flags& flags) {
  ASSIGN_OR_RETURN(const policy::Endpoint address, ParseListenAddress(flags.listen));
  const Exposure exposure = {!flags.certificate.empty(), address.IsLoopback(), flags.behind_proxy,
                             flags.self};
  if (!exposure.tls && !exposure.is_loopback && !exposure.is_behind_proxy) {
    return absl::InvalidArgumentError(
        "plain HTTP would expose users' tokens on " + Quote(flags.listen) +
        "; give --tls-cert and --tls-key, or --behind-proxy if a proxy in front of it ends TLS");
  }
  if (geteuid() == 0) {
    return absl::InvalidArgumentError("this must not run as root; run it as the oidc.front_user");
  }
  if (!flags.self.empty()) {
    RETURN_IF_ERROR(Annotate(policy::Endpoint::ParseHostPort(flags.self).status(), "--self"));
  }
  ASSIGN_OR_RETURN(const UniqueFd signals, PrepareFrontProcess());
  // One address may be a proxy's, which stands for everyone.
  const bool is_shared = exposure.is_behind_proxy || exposure.is_loopback;
  http::Server::Options options = {flags.max_connections,
                                   is_shared ? flags.max_connections : flags.max_connections / 4};
  if (exposure.tls) {
    ASSIGN_OR_RETURN(options.tls, http::LoadTls(flags.certificate, flags.key));
  }
  Router router(client::Daemon(flags.socket, kIdleDaemonConnections), exposure);
  RETURN_IF_ERROR(router.CheckSettings());
  const absl::StatusOr<std::unique_ptr<http::Server>> server =
      http::Server::Listen(address, options, std::bind_front(&Router::Serve, &router));
  RETURN_IF_ERROR(Annotate(server.status(), "cannot listen on " + Quote(flags.listen)));
  Log(absl::StrCat("listening on ", flags.listen.substr(0, flags.listen.rfind(':') + 1),
                   (*server)->port()));
  return RunUntilStopped(**server, flags, signals.get());
}

}  // namespace
}  // namespace sandy::front

int main(int argc, char** argv) {
  sandy::front::Flags flags;
  CLI::App app("Serves Sandy's tools at /mcp, and its pages, to users who sign in with OIDC.",
               "sandy-mcp-http");
  app.set_version_flag("-V,--version", absl::StrCat("sandy-mcp-http ", sandy::Version()));
  app.add_option(
         "--socket", flags.socket,
         absl::StrCat("sandyd's socket (default: $SANDY_SOCKET, then ", sandy::kDefaultSocket, ")"))
      ->type_name("PATH");
  app.add_option("--listen", flags.listen, "Where to listen, such as 127.0.0.1:8080")
      ->type_name("ADDRESS:PORT")
      ->required();
  CLI::Option* certificate = app.add_option("--tls-cert", flags.certificate,
                                            "Serve HTTPS with this chain; SIGHUP rereads it")
                                 ->type_name("FILE");
  certificate->needs(app.add_option("--tls-key", flags.key, "The certificate's key")
                         ->type_name("FILE")
                         ->needs(certificate));
  app.add_flag("--behind-proxy", flags.behind_proxy,
               "Only a proxy that ends TLS and sets X-Forwarded-For can reach this address");
  app.add_option("--self", flags.self, "This host's entry in the policy's oidc.hosts")
      ->type_name("HOST:PORT");
  app.add_option("--max-connections", flags.max_connections, "The most at once (default: 1024)")
      ->type_name("N")
      ->check(CLI::Range(8, 16384).description(""));
  app.add_option("--drain-seconds", flags.drain_seconds,
                 "How long requests may go on after SIGTERM (default: 30)")
      ->type_name("N")
      ->check(CLI::Range(0, 3600).description(""));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = sandy::front::Serve(flags);
  sandy::LogIfError(status, "error");
  return sandy::client::ExitCode(status);
}
