#include <malloc.h>

#include <iostream>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "client/common/process.h"
#include "client/credentials/background_renewer.h"
#include "lib/base/default_socket.h"
#include "lib/base/remote_layout.h"
#include "lib/base/version.h"
#include "lib/mcp/stdio_transport.h"
#include "mcp-shim/guide_resources.h"
#include "mcp-shim/remote/server.h"
#include "mcp-shim/service.h"

namespace sandy::shim {
namespace {

// For a client that pipes in its requests and closes stdin at once.
constexpr absl::Duration kEndOfInputGrace = absl::Seconds(3);
// For runs to be cancelled and temporary sessions deleted after a signal.
constexpr absl::Duration kInterruptGrace = absl::Seconds(5);

absl::Status Serve(const std::string& socket, const Settings& settings, bool is_remote) {
  // Otherwise each thread keeps a heap as large as its largest call, and cannot be made to give
  // all of that back.
  mallopt(M_ARENA_MAX, 1);
  RETURN_IF_ERROR(client::PrepareProcess());
  if (is_remote) return ServeRemoteUser(client::Daemon(socket), settings);
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(kInterruptGrace));
  return mcp::ServeStdio(guides::WithGuides(MakeService(client::Daemon(socket), settings)),
                         kEndOfInputGrace, interrupts->token());
}

}  // namespace
}  // namespace sandy::shim

int main(int argc, char** argv) {
  if (const auto code = sandy::client::RunIfBackgroundRenewer(argc, argv)) return *code;
  CLI::App app("Serves Sandy's tools to an MCP client, on stdin and stdout.", "sandy-mcp");
  app.set_version_flag("-V,--version", absl::StrCat("sandy-mcp ", sandy::Version()));
  std::string socket;
  app.add_option(
         "--socket", socket,
         absl::StrCat("sandyd's socket (default: $SANDY_SOCKET, then ", sandy::kDefaultSocket, ")"))
      ->type_name("PATH");
  sandy::shim::Settings settings;
  app.add_option(
         "-c,--config", settings.config,
         "The config of MCP servers and reports (default: $SANDY_CONFIG, then ./sandy.json)")
      ->type_name("FILE");
  app.add_flag("--prodisco-names", settings.prodisco_names,
               "List the snippet and search tools as prodisco_runSandbox and prodisco_searchTools");
  app.add_option_function<uint32_t>(
         "--max-wait",
         [&settings](uint32_t seconds) {
           settings.limits.wait = seconds == 0 ? absl::InfiniteDuration() : absl::Seconds(seconds);
         },
         "Answer with an executionId if a run takes longer; 0 always waits (default: 50 for Codex, "
         "else 0)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0, 86'400).description(""));
  app.add_option("--max-result", settings.limits.result_bytes,
                 "Shorten results to this size (default: 8000 for VS Code, else 39000)")
      ->type_name("BYTES")
      ->check(CLI::Range(4000, 1'000'000).description(""));
  // Only sandyd passes this, so the empty group hides it.
  const CLI::Option* is_remote = app.add_flag(sandy::remote::kShimFlag)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const absl::Status status = sandy::shim::Serve(socket, settings, is_remote->count() > 0);
  if (!status.ok()) std::cerr << "error: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
